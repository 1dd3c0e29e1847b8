"""Match a lab's column headings to ours, and suggest some when one is missing."""

from difflib import get_close_matches

import pandas as pd

from painfit.data.cells import clean
from painfit.data.guesses import by_name, guess, is_made_from_ratings
from painfit.data.headings import key
from painfit.data.options import ReadOptions
from painfit.data.questions import Question, as_flags
from painfit.data.sheet import Sheet
from painfit.data.trials import KNOWN_COLUMNS, listed
from painfit.errors import InputError

NO_STIMULUS = ("stimulus", "none")  # as in --column stimulus=none
_OPTIONAL = (
    "session",
    "condition",
    "block",
    "phase",
    "site",
    "confidence",
    "cue_mean",
    "cue_sd",
    "cue",
    "response_type",
)


def expected_keys(options: ReadOptions) -> set[str]:
    """Words that mark a row as the header."""
    return {key(name) for name in (*KNOWN_COLUMNS, *options.columns.values())}


def find(name: str, headings: list[str]) -> str | None:
    if name in headings:
        return name
    return next((heading for heading in headings if key(heading) == key(name)), None)


def tidy_headings(
    frame: pd.DataFrame, file: str, spellings: dict[str, str], sheet: Sheet, options: ReadOptions
) -> pd.DataFrame:
    """Give each column one clean, distinct heading. `spellings` keeps them the same from file to file."""
    written = [clean(heading) for heading in frame.columns]
    chosen = set(options.columns.values())
    positions: dict[str, int] = {}
    for position, heading in enumerate(written):
        if not heading and frame.iloc[:, position].isna().all():
            continue
        name = spellings.setdefault(key(heading), heading) if heading else f"column_{position + 1}"
        if name in positions:
            other = written[positions[name]]
            if key(name) in expected_keys(options) and (heading == other or not {heading, other} & chosen):
                raise InputError(
                    f"{file} has two columns for {name}: {other!r} (column {positions[name] + 1}) and "
                    f"{heading!r} (column {position + 1}). Rename or delete one."
                )
            first, second = frame.iloc[:, positions[name]], frame.iloc[:, position]
            if heading == other and not (first.notna() & second.notna()).any():  # one column, written twice
                frame = frame.copy(deep=False)
                frame.isetitem(positions[name], first.astype(object).fillna(second).infer_objects())
                continue
            if heading in chosen:  # the one that the user named takes the place
                positions[name], position, heading = position, positions[name], other
            name = f"{heading}_{position + 1}"
        elif name != heading and name in KNOWN_COLUMNS:
            sheet.headings[name] = heading
        positions[name] = position
    return frame.iloc[:, list(positions.values())].set_axis(list(positions), axis="columns")


def require(sheet: Sheet, name: str, option: str) -> str:
    """The column that an option names, by our name or by the file's."""
    present = list(sheet.frame.columns)
    ours = {theirs: ours for ours, theirs in sheet.headings.items() if ours in present}
    found = find(name, present) or ours.get(find(name, list(ours)) or "")
    if found is None:
        close = get_close_matches(name, present, n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"The columns are {listed(present, 40)}."
        raise InputError(f"{sheet.source} has no column {name!r}, which {option} asks for. {hint}")
    return found


def rename(sheet: Sheet, columns: dict[str, str]) -> None:
    """Apply --column. A column that already had one of the new names is kept as <name>_original."""
    frame = sheet.frame
    ours = {key(name): name for name in KNOWN_COLUMNS}
    chosen = {
        ours.get(key(name), name): require(sheet, theirs, f"--column {name}={theirs}")
        for name, theirs in columns.items()
    }
    for name in chosen:
        if name not in KNOWN_COLUMNS and (close := get_close_matches(name, KNOWN_COLUMNS, 1, 0.8)):
            sheet.note(f"{name!r} is not a column that the models use. Did you mean {close[0]}?")
    for names in sheet.file_columns:
        added = {name for name, theirs in chosen.items() if theirs in names or sheet.merged}
        names.difference_update(chosen)
        names.update(added)
    kept = frame.drop(columns=list(set(chosen.values())))
    kept = kept.rename(columns={name: f"{name}_original" for name in chosen})
    sheet.frame = kept.assign(**{name: frame[theirs] for name, theirs in chosen.items()})
    sheet.renamed |= set(chosen)
    sheet.headings |= {name: sheet.heading(theirs) for name, theirs in chosen.items()}


def require_columns(sheet: Sheet, options: ReadOptions) -> None:
    """Ask for the columns that are lacking. A stimulus is needed only if some column seems to hold one."""
    frame = sheet.frame
    answer: dict[str, str] = {}
    for name in ("participant", "rating", "expectation", "stimulus", *_OPTIONAL):
        if name not in frame and not (name == "stimulus" and NO_STIMULUS in options.columns.items()):
            free = frame.drop(columns=list(answer.values()))
            free = free.assign(**{ours: frame[theirs] for ours, theirs in answer.items()})
            if likely := guess(name, free, sure=name in _OPTIONAL):
                answer[name] = likely[0]
    cued = bool({"cue_mean", "cue_low"} & {*frame, *answer})
    needed = ["participant", "rating", *(["stimulus"] if cued or "stimulus" in answer else [])]
    if absent := [name for name in needed if name not in frame]:
        if "participant" in absent and "participant" not in answer and len(sheet.files) == 1:
            answer["participant"] = "file"
        unknown = " ".join(f"--column {name}=NAME" for name in absent if name not in answer)
        flags = f"{as_flags({'columns': answer})} {unknown}".strip()
        constant = "If the stimulus never varied, give stimulus=none. " if "stimulus" in answer else ""
        raise Question(
            f"{sheet.source} has no {' or '.join(map(repr, absent))} column. Its columns are "
            f"{listed(frame, 40)}. {constant}Say which to use, perhaps: {flags}",
            None if unknown else {"columns": answer},
        )
    _require_in_every_file(sheet, [*needed, "stimulus"])
    named = "stimulus" in options.columns and not sheet.confirmed("stimulus", options)
    if "stimulus" not in frame:
        if NO_STIMULUS not in options.columns.items() and (unfit := by_name("stimulus", list(frame), True)):
            raise Question(
                f"{sheet.source} has no 'stimulus' column, and {unfit[0]!r} seems to be made from the "
                "ratings or to hold no intensity. If the stimulus never varied, add {answer}. "
                "Otherwise name it with --column stimulus=NAME.",
                {"columns": dict([NO_STIMULUS])},
            )
        frame["stimulus"] = 1.0
        sheet.note("There is no stimulus column, so every trial is taken to have had the same stimulus.")
    elif named and is_made_from_ratings(frame, "stimulus", exactly=True):
        raise Question(
            f"{sheet.source}: {sheet.heading('stimulus')!r} was computed from the ratings, so it cannot "
            "explain them. Name another column, or add {answer}. If it is right, add --confirm stimulus.",
            {"columns": dict([NO_STIMULUS])},
        )


def _require_in_every_file(sheet: Sheet, names: list[str]) -> None:
    numbers = pd.unique(sheet.file_numbers()) if len(sheet.files) > 1 else []
    for name in KNOWN_COLUMNS:
        lacking = [sheet.files[n] for n in numbers if name not in sheet.file_columns[n]]
        if not lacking or len(lacking) == len(numbers):
            continue
        problem = f"There is no {sheet.heading(name)!r} column in {listed(lacking)}, unlike the other files."
        if name in names:
            raise InputError(f"{problem} Rename the column there, or leave out the file with --exclude.")
        sheet.note(problem)


def note_unused(sheet: Sheet) -> None:
    """Point out columns that look as if the models should be using them."""
    frame = sheet.frame
    for name in ("expectation", *_OPTIONAL):
        if name in frame or (name == "cue" and "cue_mean" in frame):
            continue
        for heading in guess(name, frame, sure=name not in ("expectation", "cue"))[:1]:
            option = as_flags({"columns": {name: heading}})
            sheet.note(f"The column {heading!r} is not used. If it holds the {name}, add {option}.")
