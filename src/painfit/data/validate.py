"""The rules of the trial table, and its one row order."""

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.columns import suggestions
from painfit.data.sheet import Sheet
from painfit.data.trials import BLOCK_COLUMNS, LABEL_COLUMNS, block_keys
from painfit.errors import InputError

RESPONSE_TYPES = ["perception", "prediction"]
_SUMMARY_ROWS = ["total", "totals", "sum", "mean", "average"]
_YES_OR_NO = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}


def check_labels(sheet: Sheet) -> None:
    """Every delivered trial needs all its labels. Rows without a stimulus are dropped later."""
    delivered = sheet.frame["stimulus"].notna()
    names = sheet.frame["participant"].cat.categories
    if len(summaries := names[names.str.lower().isin(_SUMMARY_ROWS)]):
        sheet.refuse(
            sheet.frame["participant"].isin(summaries) & delivered,
            "participant",
            "{value} looks like a summary of other rows, not a trial. "
            "Delete the row, or add --exclude with it.",
        )
    for name in (*LABEL_COLUMNS, "trial"):
        if name in sheet.frame:
            example = ', with a label such as "none" for trials without a cue' if name == "cue" else ""
            sheet.refuse(
                sheet.frame[name].isna() & delivered,
                name,
                f"the {name} is empty. Fill it in on every row{example}, or delete rows that are not trials.",
            )


def read_response_types(sheet: Sheet) -> None:
    frame = sheet.frame
    codes = np.zeros(len(frame), "int8")
    if "response_type" in frame:
        given = frame["response_type"]
        codes[cells.matches(given, ["prediction"])] = 1
        sheet.refuse(
            ~cells.matches(given, [*RESPONSE_TYPES, ""]),
            "response_type",
            "{value} is neither perception nor prediction. "
            "Say which it is, as in --value response_type:pain=perception.",
        )
        if unsaid := int((given.isna() & frame["rating"].notna()).sum()):
            sheet.note(f"Ratings without a response type ({unsaid:,}) are taken as perceptions.")
    frame["response_type"] = pd.Categorical.from_codes(codes, RESPONSE_TYPES)


def read_choices(sheet: Sheet) -> None:
    if "chose_target" in sheet.frame:
        chose, worded = cells.to_numbers(sheet.frame["chose_target"])
        if worded.any():
            chose, _ = cells.to_numbers(cells.recode(sheet.frame["chose_target"], _YES_OR_NO))
        sheet.refuse(
            chose.notna() & (chose != 0) & (chose != 1),
            "chose_target",
            "{value} is neither 1 (target) nor 0 (lure). Recode it, as in --value chose_target:lure=0.",
        )
        sheet.frame["chose_target"] = chose


def read_cues(sheet: Sheet) -> str:
    """Complete the cue columns, and return the task that they imply."""
    frame = sheet.frame
    if "cue_mean" not in frame and ("cue_low" in frame or "cue_high" in frame):
        for name, other in (("cue_low", "cue_high"), ("cue_high", "cue_low")):
            if name not in frame:
                raise InputError(f"{sheet.source} has {other} but no {name}. Add --column {name}=NAME.")
        for name, other in (("cue_low", "cue_high"), ("cue_high", "cue_low")):
            lone = frame[name].isna() & frame[other].notna()
            sheet.refuse(lone, name, "the cell is empty. For a certain cue, give its level in both columns.")
        frame["cue_mean"] = (frame["cue_low"] + frame["cue_high"]) / 2
    if "cue_mean" not in frame:
        if "cue_sd" in frame:
            raise InputError(f"{sheet.source} has cue_sd but no cue_mean. Add --column cue_mean=NAME.")
        return "learned-cue" if "cue" in frame else "sequence"
    if "cue_sd" not in frame and "cue_low" in frame and "cue_high" in frame:
        frame["cue_sd"] = (frame["cue_high"] - frame["cue_low"]).abs() / 2
    if "cue_sd" not in frame:
        frame["cue_sd"] = 0.0
        sheet.note("There is no cue_sd column, so every cue is taken to be certain (SD 0).")
    sheet.refuse(frame["cue_sd"] < 0, "cue_sd", "{value} is negative. Give the cue's standard deviation.")
    unsaid = frame["cue_sd"].isna() & frame["cue_mean"].notna()
    sheet.refuse(unsaid, "cue_sd", "the cell is empty. Give 0 for a certain cue.")
    sheet.refuse(
        frame["response_type"] == "prediction",
        "response_type",
        "the cued models describe perceptions only. Add --where response_type=perception.",
    )
    return "cue"


def put_in_order(sheet: Sheet) -> None:
    frame = sheet.frame
    labels = block_keys(frame)
    block, size = np.zeros(len(frame), np.int64), 1
    for name in labels:
        count = len(frame[name].cat.categories) + 1  # one more for rows that lack the label
        block *= count
        block += frame[name].cat.codes.to_numpy() + 1
        size *= count
        if size > len(frame):  # renumber, so that the product cannot overflow
            block, size = pd.factorize(block, sort=True)[0], len(frame)
    if "trial" not in frame:
        _refuse_blocks_across_files(sheet, block)
        frame["trial"] = frame.groupby(block).cumcount() + 1.0
        sheet.note("There is no trial column, so the order of the rows is taken as the order of the trials.")
    trial = frame["trial"].to_numpy()
    if ((block[1:] > block[:-1]) | ((block[1:] == block[:-1]) & (trial[1:] > trial[:-1]))).all():
        return
    ranks, distinct = pd.factorize(trial, sort=True)
    block *= len(distinct) + 1
    block += ranks
    sheet.frame = frame = frame.take(np.argsort(block))
    block.sort()
    if (repeats := block[1:] == block[:-1]).any():
        labelled = frame[[*labels, "trial"]].notna().all(axis=1).to_numpy()  # footnotes are not duplicates
        _refuse_duplicates(sheet, labels, repeats & labelled[1:])


def _refuse_blocks_across_files(sheet: Sheet, block: np.ndarray) -> None:
    if len(sheet.files) > 1:
        file = pd.Series(sheet.file_numbers())
        first = file.groupby(block).transform("first")
        if (stray := file != first).any():
            sheet.refuse(
                stray,
                "participant",
                f"{{value}} is also in {sheet.files[first[stray].iloc[0]]}, and nothing orders the two "
                "files' trials. Add a trial, session or block column, or leave out one file.",
            )


def _refuse_duplicates(sheet: Sheet, labels: list[str], repeats: np.ndarray) -> None:
    if not repeats.any():
        return
    frame = sheet.frame
    first, second = sorted(frame.index[repeats.argmax() :][:2])
    trial = ", ".join(f"{name} {frame.at[first, name]}" for name in labels)
    free = [name for name in BLOCK_COLUMNS if name not in frame] or ["block"]
    likely = [f"{name}={found}" for name in free for found in suggestions(name, list(frame.columns))]
    raise InputError(
        f"{sheet.place(second)}: duplicate trial. Trial {frame.at[first, 'trial']:g} of {trial} is also at "
        f"{sheet.place(first)} (repeats in all: {repeats.sum():,}). Delete the copy or, if trial numbers "
        f"restart, name the column that separates them: --column {(likely or [f'{free[-1]}=NAME'])[0]}. "
        "If each trial takes several rows, name the column that tells them apart with --event."
    )
