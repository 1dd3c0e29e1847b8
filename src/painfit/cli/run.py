import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli.settings import assignments
from painfit.errors import InputError

STOPPED_EARLY = 4


def _device(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Stimulator")


def _simulation(text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="Simulated participant")


def command(
    task: Annotated[str, typer.Argument(metavar="cue|sequence", help="Which experiment.")],
    participant: Annotated[str | None, typer.Option(help="ID: letters and digits.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The study's data folder.")] = None,
    session: Annotated[int, typer.Option(help="The number of this visit.")] = 1,
    seed: Annotated[int, typer.Option(help="With the ID and session, fixes the schedule.")] = 1,
    schedule: Annotated[Path | None, typer.Option(help="A CSV file from painfit design.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of wording and timings.")] = None,
    write_config: Annotated[Path | None, typer.Option(help="Write the default TOML file and exit.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with an interrupted visit.")] = False,
    markers: Annotated[str | None, typer.Option(help="module:function to call at each event.")] = None,
    device: Annotated[str, _device("simulated, operator, medoc or module:Class.")] = "simulated",
    address: Annotated[str | None, _device("Where the device is; for a hand-set one, its name.")] = None,
    ceiling: Annotated[float | None, _device("The most that anybody may get, in mA or °C.")] = None,
    bench_check: Annotated[
        bool, typer.Option("--bench-check", help="Try the device on nobody.", rich_help_panel="Stimulator")
    ] = False,
    simulate: Annotated[bool, _simulation("A model answers; no window opens.", "--simulate")] = False,
    model: Annotated[str | None, _simulation("Default: cue-trait or eRL.", "--model")] = None,
    parameter: Annotated[list[str] | None, _simulation("NAME=NUMBER. Repeatable.", "--parameter")] = None,
) -> None:
    """Present an experiment, from calibration to a recording that fit reads."""
    from painfit.api import run as api
    from painfit.task.settings import write_defaults
    from painfit.task.stops import VisitStopped

    if write_config:
        write_defaults(write_config)
        print(f"Edit {write_config}, then pass it with --config.")
        return
    apparatus: dict[str, Any] = {"device": device, "address": address, "ceiling": ceiling, "config": config}
    try:
        if bench_check:
            print(api.bench_check(task, confirm=_ask_operator, **apparatus).to_string(index=False))
            return
        if participant is None or out is None:
            raise InputError("Give --participant and --out.")
        if device == "simulated" and not simulate:
            print("The stimulator is simulated: nothing will be delivered.", file=sys.stderr)
        trials = api.run(
            task,
            participant,
            out,
            session=session,
            seed=seed,
            schedule=schedule,
            resume=resume,
            confirm=_ask_operator,
            markers=markers,
            simulate=simulate,
            model=model,
            parameters=assignments("--parameter", parameter),
            **apparatus,
        )
    except (VisitStopped, KeyboardInterrupt) as stop:
        advice = "" if bench_check else "\nFinished trials are saved. To carry on, add --resume."
        print(f"Stopped: {str(stop) or 'Ctrl-C was pressed.'}{advice}", file=sys.stderr)
        raise typer.Exit(STOPPED_EARLY) from stop
    print(f"Recorded {len(trials)} trials of participant {participant} in {out}")


def _ask_operator(summary: str) -> bool:
    print(
        f"{summary}\nIs its own emergency stop within reach? Type yes to go on: ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    return sys.stdin.readline().strip().lower() == "yes"
