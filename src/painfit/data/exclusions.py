"""Which trials and people are left out. The attention rules are those of Delgado-Sanchez et al. (2024)."""

import numpy as np
import pandas as pd

from painfit.data.sheet import Sheet
from painfit.data.trials import listed
from painfit.data.visits import Visits
from painfit.tasks import Task

MIN_TARGET_SHARE = 0.75


def exclude(sheet: Sheet, task: Task, rated: bool) -> None:
    if "chose_target" in sheet.frame:
        visits, chose = Visits(sheet.frame), sheet.frame["chose_target"].to_numpy()
        inattentive = visits.people(visits.total(chose == 1) < MIN_TARGET_SHARE * visits.count(chose))
        _drop_people(
            sheet, inattentive, f"Chose the target on under {MIN_TARGET_SHARE:.0%} of a visit's trials"
        )
        sheet.drop(sheet.frame["chose_target"] == 0, "Chose the lure")
    sheet.drop(sheet.frame["stimulus"].isna(), "No stimulus")
    if task.stated_cues:
        sheet.drop(sheet.frame["cue_mean"].isna(), "No cue")
    if not rated:
        return
    people = Visits(sheet.frame[["participant"]])
    _drop_people(sheet, people.people(people.count(_ratings(sheet.frame)) == 0), "Gave no rating at all")
    if task.excludes_flat_raters:
        _drop_people(sheet, flat_raters(sheet.frame), "Ratings never vary within a visit")


def flat_raters(frame: pd.DataFrame) -> list[str]:
    visits, ratings = Visits(frame), _ratings(frame)
    return visits.people((visits.count(ratings) > 1) & (visits.spread(ratings) == 0))


def _ratings(frame: pd.DataFrame) -> np.ndarray:
    return frame["rating"].to_numpy()


def _drop_people(sheet: Sheet, people: list[str], reason: str) -> None:
    if people:
        sheet.drop(sheet.frame["participant"].isin(people), reason)
        sheet.note(f"Excluded {listed(people)}: {reason.lower()}.")
