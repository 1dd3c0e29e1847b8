"""The options of every command that reads trials, written once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli.groups import option_group
from painfit.data.options import FORMATS, filters_in
from painfit.errors import InputError


def _option(kind: Any, flag: str, metavar: str, text: str) -> Any:
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the data")
    return Annotated[kind | None, option]


def _range(flag: str, text: str) -> Any:
    return _option(tuple[float, float], flag, "LOW HIGH", text)


_OPTIONS = {
    "columns": _option(list[str], "--column", "OURS=THEIRS", "Name a column, as in rating=VAS. Repeatable."),
    "rating_range": _range("--rating-range", "The ends of the rating scale. Default: 0 100."),
    "stimulus_range": _range("--stimulus-range", "The stimulus and cue values that mean those ends."),
    "cue_range": _range("--cue-range", "The same for cues, if their units differ from the stimulus's."),
    "confidence_range": _range("--confidence-range", "The ends of the confidence scale. Default: 0 1."),
    "levels": _option(str, "--levels", "A,B,C", "Stimulus levels given as words, weakest first."),
    "values": _option(list[str], "--value", "COLUMN:OLD=NEW", "Recode a value. Repeatable."),
    "where": _option(list[str], "--where", "COLUMN=VALUE", "Keep only such rows; != for not. Repeatable."),
    "ratings_where": _option(
        list[str], "--ratings-where", "COLUMN=VALUE", "Use only these ratings, but keep every stimulus."
    ),
    "exclude": _option(list[str], "--exclude", "ID", "Leave out participants or files. Repeatable."),
    "missing": _option(
        list[str], "--missing", "CODE", "A code for no value, as in -99 or age=999. Repeatable."
    ),
    "people": _option(Path, "--people", "FILE", "A table with a row for each person, or person and visit."),
    "visits": _option(str, "--visits", "A,B,C", "The visits in time order."),
    "phases": _option(str, "--phases", "A,B", "The phases in time order, if trial numbers restart in each."),
    "carry_on": _option(list[str], "--carry-on", "COLUMN", "Beliefs carry across each block, or condition."),
    "confirm": _option(list[str], "--confirm", "WHAT", "Accept what a refusal asked about. Repeatable."),
    "format": _option(str, "--format", "NAME", f"If not recognised: {', '.join(FORMATS)}."),
    "event": _option(str, "--event", "COLUMN", "With several rows a trial, the column that names each."),
    "sheet": _option(list[str], "--sheet", "NAME", "A worksheet, or a struct in a MAT file. Repeatable."),
    "decimal": _option(str, "--decimal", "MARK", "The decimal mark, where 1,250 could be read two ways."),
    "encoding": _option(str, "--encoding", "NAME", "For text files that are not UTF-8, as in cp1252."),
    "study": _option(Path, "--study", "FILE", "A study.toml with these options. Those given here win."),
}


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    pairs: dict[str, Any] = {name: {} for name in ("columns", "values") if name in given}
    for text in given.get("columns", []):
        ours, theirs = _split(text, "=", "--column rating=VAS")
        if pairs["columns"].setdefault(ours, theirs) != theirs:
            raise InputError(f"--column names {ours} twice. Give one column for it.")
    for name in {"where", "ratings_where"} & set(given):
        pairs[name] = filters_in(f"--{name.replace('_', '-')}", given[name])
    for text in given.get("values", []):
        target, new = _split(text, "=", "--value response_type:pain=perception")
        column, old = _split(target, ":", "--value response_type:pain=perception")
        pairs["values"].setdefault(column, {})[old] = new
    return given | pairs


def _split(text: str, mark: str, example: str) -> tuple[str, str]:
    before, found, after = text.partition(mark)
    if not (before and found):
        raise InputError(f"Cannot understand {example.split()[0]} {text}. Write it as in {example}.")
    return before.strip(), after.strip()


reads_trials = option_group("reading", _OPTIONS, _parsed)
