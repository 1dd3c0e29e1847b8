"""The options of every command that fits models, and the way such a command ends."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli.groups import option_group
from painfit.errors import InputError


def _model_option(flag: str, metavar: str, text: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Models")]


def _sampling_option(flag: str, text: str) -> Any:
    return Annotated[int | None, typer.Option(flag, metavar="N", help=text, rich_help_panel="Sampling")]


DataPaths = Annotated[list[str], typer.Argument(help="Files, folders or glob patterns.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Analyse each level of a column separately.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write the tables only.")]
Response = Annotated[
    str | None,
    typer.Option(
        "--response",
        metavar="NAME",
        help="censored-student (default), student, censored-normal or normal.",
        rich_help_panel="Models",
    ),
]
Without = _model_option("--without", "A,B", "Terms to leave out: carry-over, habituation, anchoring.")
Seed = Annotated[
    int | None,
    typer.Option(
        "--seed", metavar="N", help="Same seed, same numbers. Default: 1.", rich_help_panel="Sampling"
    ),
]

_OPTIONS = {
    "models": _model_option("--models", "A,B", "Names from `painfit models`, or .py files of your own."),
    "method": _model_option("--method", "NAME", "recommended (the default), or published for the papers'."),
    "response": Response,
    "scaling": _model_option("--scaling", "NAME", "How stimuli map to ratings: model, two-step or none."),
    "priors": _model_option("--prior", "NAME=LOW,HIGH", "95% prior for a median. Repeatable.", list[str]),
    "fix": _model_option("--fix", "NAME=VALUE", "Hold a parameter at a value. Repeatable.", list[str]),
    "share": _model_option("--share", "A,B", "Parameters with one value for everyone."),
    "without": Without,
    "seed": Seed,
    "chains": _sampling_option("--chains", "Default: 4."),
    "warmup": _sampling_option("--warmup", "Tuning iterations a chain. Default: 400."),
    "draws": _sampling_option("--draws", "Draws a chain. Default: as many as convergence needs."),
}


def assignments(option: str, texts: list[str] | None) -> dict[str, Any] | None:
    """NAME=1 as a number, and NAME=1,2 as a list."""
    parsed = {}
    for text in texts or []:
        name, _, value = text.partition("=")
        try:
            numbers = [float(part) for part in value.split(",")]
        except ValueError:
            raise InputError(
                f"Cannot understand {option} {text}. Write NAME=NUMBER, with commas between numbers."
            ) from None
        parsed[name.strip()] = numbers if len(numbers) > 1 else numbers[0]
    return parsed or None


def with_assignments(given: dict[str, Any], **flags: str) -> dict[str, Any]:
    return given | {name: assignments(flag, given[name]) for name, flag in flags.items() if name in given}


def number_list(flag: str, text: str | None, read: Callable[[str], Any], example: str) -> list[Any] | None:
    try:
        return None if text is None else [read(entry) for entry in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag} is {text!r}. Write it as in {flag} {example}.") from error


fits_models = option_group("fitting", _OPTIONS, partial(with_assignments, priors="--prior", fix="--fix"))


def print_notes(exclusions: Any, notes: Sequence[str]) -> None:
    """What was left out of the data, from the table of that name, and what was noticed in them."""
    from painfit.data.trials import counted

    for reason, rows, people in () if exclusions is None else exclusions.itertuples(index=False):
        print(
            f"Excluded {counted(rows, 'row')} from {counted(people, 'participant')}: {reason}",
            file=sys.stderr,
        )
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def finish(results: Any, out: Path) -> None:
    """Say where the results are, and exit 3 if a fit did not converge."""
    print_notes(results.tables.get("exclusions"), results.manifest.get("notes", []))
    report = out / "report.html"
    print(f"The report is {report}" if report.exists() else f"The results are in {out}")
    if not results.converged:
        print(
            f"Warning: not every fit converged. See {out / 'diagnostics.csv'} before using them.",
            file=sys.stderr,
        )
        raise typer.Exit(3)
