"""The rules of the trial table."""

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.sheet import Sheet
from painfit.data.trials import BLOCK_COLUMNS
from painfit.errors import InputError
from painfit.tasks import CUE, LEARNED_CUE, SEQUENCE, Task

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
            "{value} looks like a summary of other rows, not a trial. Delete the row, or add {answer}.",
            exclude=list(summaries),
        )
    for name in ("participant", *BLOCK_COLUMNS, "cue", "trial"):
        if name in sheet.frame and (empty := sheet.frame[name].isna() & delivered).any():
            problem = f"the {name} is empty. Fill it in on every row, or delete rows that are not trials."
            # Many trials without a condition or cue are a kind of trial, where a few are a slip.
            if name in ("condition", "cue") and empty.mean() > 0.1 and not _is_merged_cells(sheet, name):
                problem = f"the {name} is empty. To give such trials a label of their own, add {{answer}}."
                sheet.refuse(empty, name, problem, values={name: {"": "none"}})
            sheet.refuse(empty, name, problem)


def _is_merged_cells(sheet: Sheet, name: str) -> bool:
    """Whether a label is written only once, at the top of its rows."""
    given = sheet.frame[name].notna().to_numpy()
    return not (given[1:] & given[:-1]).any()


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


def read_cues(sheet: Sheet) -> Task:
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
        return LEARNED_CUE if "cue" in frame else SEQUENCE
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
        "the cued models describe perceptions only. Add {answer}.",
        where={"response_type": ["perception"]},
    )
    return CUE
