"""The options that `simulate`, `recover` and `power` share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli import settings
from painfit.cli.groups import option_group
from painfit.data.options import names_in
from painfit.errors import InputError


def option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


Data = Annotated[list[str] | None, typer.Argument(help="Your own trials or schedules, rated or not.")]
Task = Annotated[str | None, option("Design", "NAME", "A built-in design: cue, sequence or learned-cue.")]
From = Annotated[Path | None, option("Design", "DIR", "Take design and population from a fit.", "--from")]
Participants = Annotated[int | None, option("Design", "N", "In all. Default: 27 for sequences, else 30.")]
Trials = Annotated[int | None, option("Design", "N", "In a block. Default: 80; learned-cue, 24.")]
Conditions = Annotated[str | None, option("Design", "A,B", "Sequence blocks. Default: HVHS,HVLS,LVHS,LVLS.")]
Sessions = Annotated[int | None, option("Design", "N", "Visits for each person.")]
Parameters = Annotated[
    list[str] | None, option("People", "NAME=MEDIAN,SD", "The SD is optional. Repeatable.", "--parameter")
]
MissingRate = Annotated[
    float | None, option("People", "SHARE", "Of responses, left empty at random.", "--missing-rate")
]
Replicates = Annotated[int, option("Replicates", "N", "Simulated studies for each model and size.")]
Scheduler = Annotated[
    str | None, option("Replicates", "ADDRESS", "Of a Dask scheduler. Default: use this machine's cores.")
]


def design_options(conditions: str | None) -> dict[str, Any] | None:
    return {"conditions": names_in(conditions)} if conditions else None


def _correlations(texts: list[str]) -> Any:
    """One number for every parameter, or a number for each of some."""
    if all("=" in text for text in texts):
        return settings.assignments("--correlation", texts)
    try:
        (number,) = map(float, texts)
    except ValueError:
        raise InputError("Give --correlation one number, or NAME=NUMBER for each parameter.") from None
    return number


def _repeatable(flag: str, metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, option("People", metavar, text, flag)]


_PEOPLE = {
    "parameters": Parameters,
    "groups": Annotated[
        str | None, option("People", "A,B", "Default with --difference: control,patient.", "--groups")
    ],
    "differences": _repeatable(
        "--difference", "NAME=AMOUNT", "What later groups add to the median. Repeatable."
    ),
    "correlation": _repeatable("--correlation", "R|NAME=R", "Between a person's visits. Default: 0.8."),
    "practice": _repeatable("--practice", "NAME=AMOUNT", "What later visits add to the median. Repeatable."),
    "missing_rate": MissingRate,
}


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    if "correlation" in given:
        given["correlation"] = _correlations(given["correlation"])
    return settings.with_assignments(
        given, parameters="--parameter", differences="--difference", practice="--practice"
    )


describes_people = option_group("people", _PEOPLE, _parsed)


def finish(results: Any, out: Path) -> None:
    fits = results.tables.get("diagnostics")
    if fits is not None and (failed := fits["failed"].sum()):
        print(f"Warning: {failed:,} of {len(fits):,} fits failed.", file=sys.stderr)
    settings.finish(results, out)
