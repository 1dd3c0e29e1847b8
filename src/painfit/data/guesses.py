"""What a lab's columns may hold. These are only ever suggested, never assumed."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.chronology import phase_of, time_order
from painfit.data.headings import key, words
from painfit.data.trials import KNOWN_COLUMNS

USUAL_NAMES = {
    "participant": "participant subject subj sub id pid ppt ppn vp proband sujet person patient s",
    "session": "session visit ses day timepoint sitzung",
    "condition": "condition cond",
    "block": "block run",
    "phase": "phase stage",
    "trial": "trial trialcount trialindex trialn order essai durchgang",
    "stimulus": "stimulus stim stimulusintensity temperature temperatur temp intensity level current shock "
    "heat pressure energy celsius ma reiz x",
    "rating": "rating ratings outcomerating vas nrs pain schmerz douleur dolor response resp slider r y",
    "confidence": "confidence conf certainty",
    "expectation": "expectation expected expectancy expect expectrating",
    "cue_mean": "cuemean q",
    "cue_sd": "cuesd std",
    "cue": "cue cs",
    "response_type": "responsetype question",
    "site": "skinsite",
}
_CLOCK = re.compile(r"onset|timestamp|timeelapsed|datetime|starttime|^time$|trial(overall|total|global)")


def by_name(name: str, headings: list[str], sure: bool = False) -> list[str]:
    """Unused headings that may be our column `name`, likeliest first. If `sure`, only close matches."""
    usual = USUAL_NAMES.get(name, key(name)).split()

    def likeness(heading: str) -> int:
        bare = re.sub(r"(id|no|nr|num|number|code)$", "", key(heading))
        whole = (
            key(heading) in usual or bare in usual or get_close_matches(key(heading), [key(name)], 1, 0.85)
        )
        return 10 * bool(whole) + sum(word in usual for word in words(heading) if len(word) > 1)

    scores = {heading: likeness(heading) for heading in headings if heading not in KNOWN_COLUMNS}
    likely = [heading for heading, score in scores.items() if score >= (10 if sure else 1)]
    return sorted(likely, key=lambda heading: (-scores[heading], len(heading)))


def clocks(frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Columns that seem to count trials or tell their time, with their values as numbers."""
    headings = [name for name in frame if name not in KNOWN_COLUMNS]
    for name in dict.fromkeys(by_name("trial", headings) + [h for h in headings if _CLOCK.search(key(h))]):
        if key(name) == "trialtype" or not (
            name in by_name("trial", [name], True) or _CLOCK.search(key(name))
        ):
            continue
        times = as_times(frame[name])
        if times is not None and times.notna().mean() > 0.9:
            yield name, times.to_numpy()


def as_times(column: pd.Series) -> pd.Series | None:
    """Numbers as they are, and dates or labels such as T12 as their rank in time."""
    numbers, bad = cells.to_numbers(column)
    if not bad.any():
        return numbers
    labels = cells.to_labels(column)
    order = time_order(labels.cat.categories.tolist())
    return (labels.cat.set_categories(order).cat.codes + 1.0).where(labels.notna()) if order else None


def role_of_labels(heading: str, labels: list[str], taken: list[str]) -> str | None:
    """Which of our columns one that separates runs of trials is likely to be."""
    roles = ["phase"] if {1, 2} <= set(map(phase_of, labels)) else []
    roles += [name for name in ("session", "block", "condition", "phase") if by_name(name, [heading])]
    if not any(map(cells.looks_numeric, labels)):
        roles.append("session" if time_order(labels) else "condition")
    return next((name for name in (*roles, "block", "session") if name not in taken), None)
