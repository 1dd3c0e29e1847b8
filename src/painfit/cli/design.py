from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli.settings import number_list
from painfit.data.options import names_in


def _for(panel: str, text: str) -> Any:
    return typer.Option(help=text, rich_help_panel=panel)


def command(
    task: Annotated[str, typer.Argument(metavar="cue|sequence|learned-cue", help="Which experiment.")],
    participants: Annotated[int, typer.Option(help="How many people. Their IDs are 001, 002 and so on.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write the schedules.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same schedules.")] = 1,
    sessions: Annotated[int, typer.Option(help="Visits for each person.")] = 1,
    plot: Annotated[bool, typer.Option(help="Draw the first visit in FILE.svg.")] = True,
    trials: Annotated[int | None, typer.Option(help="In a block. Default: 80; learned-cue, 24.")] = None,
    repeats: Annotated[int | None, _for("cue", "Of each condition. Default: 5.")] = None,
    targets: Annotated[
        str | None, _for("cue", "Pairs of cards, as in 4-4,3-7. Default: the paper's.")
    ] = None,
    intervals: Annotated[str | None, _for("cue", "Seconds between trials. Default: 1,1.5,2,2.5,3.")] = None,
    conditions: Annotated[str | None, _for("sequence", "Default: HVHS,HVLS,LVHS,LVLS.")] = None,
    chunk_lengths: Annotated[
        tuple[int, int] | None, _for("sequence", "At high, then low volatility. Default: 15 25.")
    ] = None,
    jitter: Annotated[int | None, _for("sequence", "How far a chunk's length varies. Default: 3.")] = None,
    noise_sds: Annotated[
        tuple[float, float] | None, _for("sequence", "At high, then low stochasticity. Default: 1.75 0.25.")
    ] = None,
    min_step: Annotated[float | None, _for("sequence", "Between chunk means. Default: 2.")] = None,
    blocks: Annotated[int | None, _for("learned-cue", "Default: 2.")] = None,
) -> None:
    """Write schedules for a study, as a trial table without ratings."""
    from painfit.api.design import design

    options: dict[str, Any] = {
        "trials": trials,
        "repeats": repeats,
        "targets": number_list(
            "--targets", targets, lambda pair: tuple(map(int, pair.split("-"))), "4-4,3-7"
        ),
        "intervals": number_list("--intervals", intervals, float, "1,1.5,2"),
        "conditions": names_in(conditions),
        "chunk_lengths": chunk_lengths,
        "jitter": jitter,
        "noise_sds": noise_sds,
        "min_step": min_step,
        "blocks": blocks,
    }
    given = {name: value for name, value in options.items() if value is not None}
    schedule = design(task, participants, seed=seed, sessions=sessions, out=out, plot=plot, **given)
    print(f"Wrote {out}: {len(schedule):,} trials, {len(schedule) // (participants * sessions):,} a visit.")
    if plot:
        print(f"The first visit is drawn in {out.with_suffix('.svg')}")
