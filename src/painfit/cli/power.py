from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli import planning, settings
from painfit.cli.options import reads_trials
from painfit.cli.planning import option
from painfit.errors import InputError

_QUESTIONS = (
    "Find a group difference, tell models apart, or show a reliability. icc is the last by formula alone."
)


@reads_trials
@settings.fits_models
@planning.describes_people
def command(
    question: Annotated[str, typer.Argument(metavar="difference|models|reliability|icc", help=_QUESTIONS)],
    reading: dict[str, Any],
    people: dict[str, Any],
    fitting: dict[str, Any],
    data: planning.Data = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The output folder; optional for icc.")
    ] = None,
    goal: Annotated[float, typer.Option(metavar="POWER", help="The power to aim for.")] = 0.8,
    minimum_icc: Annotated[float, typer.Option(metavar="ICC", help="The reliability to exceed.")] = 0.5,
    no_report: settings.NoReport = False,
    task: planning.Task = None,
    from_fit: planning.From = None,
    participants: Annotated[str | None, option("Design", "N,N", "In all. Default: 20,40,80.")] = None,
    trials: Annotated[str | None, option("Design", "N,N", "In a block. Default: the design's own.")] = None,
    conditions: planning.Conditions = None,
    sessions: planning.Sessions = None,
    candidates: Annotated[
        list[Path] | None, option("Design", "FILE", "A schedule to compare. Repeatable.", "--candidate")
    ] = None,
    replicates: planning.Replicates = 50,
    scheduler: planning.Scheduler = None,
) -> None:
    """Find how many people and trials a study needs. Repeat the command to resume it."""
    from painfit.api.power import power
    from painfit.data.files import display_names
    from painfit.report.planning.power import findings

    if out is None and question != "icc":
        raise InputError("Add --out DIR, where the results go and from where the run can resume.")
    results = power(
        question,
        out,
        task=task,
        data=data or None,
        from_fit=from_fit,
        participants=settings.number_list("--participants", participants, int, "20,40,80"),
        trials=settings.number_list("--trials", trials, int, "40,80"),
        sessions=sessions,
        design=planning.design_options(conditions),
        candidates=dict(zip(display_names(candidates), candidates, strict=True)) if candidates else None,
        minimum_icc=minimum_icc,
        goal=goal,
        replicates=replicates,
        scheduler=scheduler,
        report=not no_report,
        **fitting,
        **people,
        **reading,
    )
    print(*findings(results), sep="\n")
    if out is not None:
        planning.finish(results, out)
