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
    "participant": "participant subject subj sub id pid ppt ppn vp proband sujet person patient s cell",
    "session": "session visit ses day timepoint sitzung",
    "condition": "condition cond",
    "block": "block run",
    "phase": "phase stage",
    "trial": "trial trialcount trialindex trialn order essai durchgang",
    "stimulus": "stimulus stim stimulusintensity temperature temperatur temp intensity level current shock "
    "heat pressure energy celsius ma reiz x",
    "rating": "rating ratings outcomerating vas nrs pain schmerz douleur dolor response resp slider r y",
    "confidence": "confidence conf certainty",
    "expectation": "expectation expected expectancy expect expectrating ex exp predicted erwartung",
    "cue_mean": "cuemean q",
    "cue_sd": "cuesd std",
    "cue": "cue cs",
    "response_type": "responsetype question",
    "site": "skinsite",
}
_CLOCK = re.compile(
    r"^(stim.*)?onset|timestamp|timeelapsed|datetime|starttime|^time$|trial(overall|total|global)"
)
_EXPECTED = re.compile(r"\bexp?\b|expect|predict|anticip|erwart|attend|attente")
_PHYSICAL = re.compile(r"temp|celsius|current|\bma\b|pressure|energy")
_NOT_A_VALUE = (
    r"\b(rt|time|started|stopped|file|keys?|history|original|mean|avg|average|sd|z|sum|max|min|resid\w*|"
    r"cent(re|er)?e?d|norm\w*|diff|prev\w*|lag|threshold|tolerance)\b|onset|dur(ation)?\b|label|conf|certain|fear|anx"
)
_UNSUITABLE = {
    "rating": re.compile(rf"{_EXPECTED.pattern}|{_NOT_A_VALUE}|\bstim|temp|unpleas"),
    "stimulus": re.compile(
        rf"{_EXPECTED.pattern}|{_NOT_A_VALUE}|rat(ing|ed?)\b|vas|nrs|resp|unpleas|bother|perceiv|felt|report|cue|this"
    ),
    "expectation": re.compile(_NOT_A_VALUE),
}
_LEVELS = (
    "none zero",
    "warm",
    "low lo weak mild niedrig faible",
    "med medium mid moderate mittel moyen",
    "high hi hot strong intense hoch fort",
)
_MOST_LEVELS = 13
_TOP = 5000  # rows enough to judge a column by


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
    # `cell` is our own count of a MAT file's cells, so any name of the lab's comes before it.
    return sorted(likely, key=lambda heading: (heading == "cell", -scores[heading], len(heading)))


def guess(name: str, frame: pd.DataFrame, sure: bool = False) -> list[str]:
    """Unused columns whose heading and contents suit our column `name`, likeliest first."""
    if name == "cue" and "cue_type" in frame:
        return ["cue_type"]
    headings = _suitable(name, by_name(name, list(frame.columns), sure))
    top = frame.head(_TOP)
    if name == "cue" and not sure:
        headings += [heading for heading in top if heading not in KNOWN_COLUMNS and _holds_cues(top, heading)]
    if name in ("rating", "expectation", "confidence", "cue_mean", "cue_sd"):
        # A column with a number on few rows belongs to the instructions or a questionnaire.
        counts = {
            h: np.isfinite(cells.to_numbers(top[h], ".,")[0]).sum() for h in headings if _is_numeric(top[h])
        }
        return sorted(counts, key=lambda heading: counts[heading] < max(counts.values()) / 4)
    if name != "stimulus":
        return [heading for heading in headings if cells.filled(top[heading]).any()]
    headings = [
        h for h in headings if _is_numeric(top[h]) or 1 < top[h].astype("str").nunique() <= _MOST_LEVELS
    ]
    if not headings:  # then by what the columns hold
        others = _suitable(name, [heading for heading in top if heading not in KNOWN_COLUMNS])
        headings = [h for h in others if _holds_levels(top, h) or _drives_ratings(top, h)]
    headings = [h for h in headings if _PHYSICAL.search(_spaced(h)) or not _varies_like_ratings(top, h)]
    return [heading for heading in headings if not is_made_from_ratings(frame, heading)]


def among_events(name: str, headings: list[str]) -> dict[str, str]:
    """Which of several events' values, such as expect.value and rate.value, is our column `name`."""
    events = {heading.partition(".")[0]: heading for heading in headings}
    fitting = _suitable(name, list(events))
    if not fitting:
        return {}
    answer = {name: events[(by_name(name, fitting) or fitting)[0]]}
    if name == "rating" and (before := [event for event in events if _EXPECTED.search(_spaced(event))]):
        answer["expectation"] = events[before[0]]
    return answer


def families(headings: list[str]) -> dict[str, list[str]]:
    """Headings that differ only in their numbers, under a pattern such as pain_*."""
    found: dict[str, list[str]] = {}
    for heading in headings:
        found.setdefault(re.sub(r"\d(.*\d)?", "*", heading), []).append(heading)
    return {pattern: members for pattern, members in found.items() if len(members) > 1}


def family_of_ratings(headings: list[str]) -> dict[str, list[str]]:
    """Headings such as pain_low and pain_high, or pain_pre_1 and pain_post_1, under one pattern."""
    likely = set(_suitable("rating", by_name("rating", headings)))
    members = [heading for heading in headings if heading in likely]
    members = [heading for heading in members if re.search(r"\d", heading)] or members
    stems = {re.split(r"(?<=[\W_])", heading)[0] for heading in members}
    return {f"{stems.pop()}*": members} if len(stems) == 1 and len(members) > 1 else {}


def patterns(name: str, found: dict[str, list[str]]) -> list[str]:
    named = {f"{pattern}0": pattern for pattern in found}  # so that rating_* is not our own "rating"
    likely = [named[heading] for heading in _suitable(name, by_name(name, list(named)))]
    return likely + [p for p in found if name == "rating" and key(p) in ("*", "t", "trial")]


def level_order(labels: list[str]) -> list[str] | None:
    """Levels from weakest to strongest, if their words or numbers say so."""
    ranks = [
        [i for i, level in enumerate(_LEVELS) if set(words(text)) & set(level.split())] for text in labels
    ]
    if all(len(rank) == 1 for rank in ranks) and len(set(map(tuple, ranks))) == len(labels):
        return [label for _, label in sorted(zip(ranks, labels, strict=True))]
    return None


def is_made_from_ratings(frame: pd.DataFrame, heading: str, exactly: bool = False) -> bool:
    """Whether a column is the ratings rescaled or averaged or, unless `exactly`, cut into bands."""
    if "rating" not in frame:
        return False
    top = frame.head(_TOP)
    people = top["participant"] if "participant" in top else pd.Series(0, top.index)
    if len(frame) > _TOP:  # the last person may be cut short
        top = top[people != people.iloc[-1]]
    rating, values = (cells.to_numbers(top[name])[0].replace(np.inf, np.nan) for name in ("rating", heading))
    mean = rating.groupby(people).transform("mean")
    if mean.nunique() > 1 and np.allclose(values[mean.notna()], mean.dropna(), atol=0.051):
        return True
    if exactly or _PHYSICAL.search(_spaced(heading)) or rating.count() < 40 or rating.nunique() < 8:
        return False
    bands = rating.groupby(top[heading].astype("str")).agg(["min", "max"]).dropna().sort_values("min")
    gaps = bands["min"].to_numpy()[1:] - bands["max"].to_numpy()[:-1]
    # Ratings of well-spaced stimuli may not overlap either, but bands of ratings also touch.
    return bool(
        len(bands) > 1 and (gaps >= 0).all() and np.median(gaps) <= (bands["max"] - bands["min"]).median() / 3
    )


def _spaced(heading: str) -> str:
    return " ".join(words(heading))


def _suitable(name: str, headings: list[str]) -> list[str]:
    if name not in _UNSUITABLE:
        return headings
    return [h for h in headings if not _UNSUITABLE[name].search(_spaced(h))]


def _is_numeric(column: pd.Series) -> bool:
    numbers, worded = cells.to_numbers(column, ".,")
    return bool(np.isfinite(numbers).sum() > worded.sum() / 4)


def _holds_levels(top: pd.DataFrame, heading: str) -> bool:
    """Whether a column varies between words such as low and high, or a wide table's numbers."""
    labels = cells.to_labels(top[heading])
    if "participant" in top and labels.groupby(top["participant"]).nunique().max() < 2:
        return False
    names = labels.cat.categories.tolist()
    if any(_UNSUITABLE["stimulus"].search(_spaced(name)) for name in names):  # such as cue_low
        return False
    return bool(names and level_order(names)) or (heading == "part" and all(map(cells.looks_numeric, names)))


def _holds_cues(top: pd.DataFrame, heading: str) -> bool:
    """Whether labels such as placebo and control change from trial to trial."""
    column = top[heading]
    named = column.dtype == "str" and column.str.contains(r"(?i)placebo|nocebo|^cs\W?[+-]").any()
    return bool(named and (column != column.shift()).mean() > 0.2)


def _varies_like_ratings(top: pd.DataFrame, heading: str) -> bool:
    """An "intensity" that seldom repeats is what people reported, unless its heading says otherwise."""
    if "stim" in heading.casefold() or "participant" not in top or top[heading].nunique() <= 20:
        return False
    people = top[heading].groupby(top["participant"])
    return bool((people.nunique() > np.maximum(people.count() / 2, 8)).mean() > 0.5)


def _drives_ratings(top: pd.DataFrame, heading: str) -> bool:
    """Whether a column under some unknown name has a few levels, with which each person's ratings rise."""
    if not {"participant", "rating"} <= set(top) or top[heading].dtype.kind in "bmM":
        return False
    pair = pd.DataFrame({name: cells.to_numbers(top[name], ".,")[0] for name in (heading, "rating")})
    pair = pair.replace(np.inf, np.nan).dropna()
    people = pair.groupby(top["participant"])
    if (
        len(pair) < 12
        or pair[heading].max() <= 1
        or (people[heading].nunique() > people.size() / 2).mean() > 0.5
    ):
        return False
    centred = pair - people.transform("mean")
    return bool(centred.std().all() and centred.corr().iloc[0, 1] > max(0.3, 3 / np.sqrt(len(pair))))


def clocks(frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Columns that seem to count trials or tell their time, with their values as numbers."""
    headings = [name for name in frame if name not in KNOWN_COLUMNS]
    for name in by_name("trial", headings, sure=True) + [h for h in headings if _CLOCK.search(key(h))]:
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


def people_in_names(names: dict[str, list[str]], taken: list[str]) -> dict[str, str]:
    """Where names such as p01_pre and p01_post show that a file is not a person, which piece is what."""
    varying = {name: labels for name, labels in names.items() if name != "file" and len(set(labels)) > 1}
    numbered = [
        name
        for name, labels in varying.items()
        if re.search(r"\d", labels[0]) and not (by_name("session", labels) or by_name("block", labels))
    ]
    person = next(iter(numbered), "sheet" if "sheet" in varying else None)
    if person is None:
        return {}
    answer = {"participant": person}
    for place, (name, labels) in enumerate(varying.items()):
        distinct = sorted(set(labels))
        repeats = len(set(zip(varying[person], labels, strict=True))) > len(set(varying[person]))
        # A word before the number, as in patient_01 and control_01, is part of the person's name.
        if repeats and (place > list(varying).index(person) or time_order(distinct)):
            answer[role_of_labels(name, distinct, [*taken, *answer]) or "phase"] = name
    return answer if len(answer) > 1 or person == "sheet" else {}


def are_questions(labels: list[str]) -> bool:
    """Whether labels name the things rated in a trial, such as pain and unpleasantness."""
    return all(
        re.search(rf"{_EXPECTED.pattern}|intens|unpleas|pain|rat|conf", text.casefold()) for text in labels
    )


def role_of_labels(heading: str, labels: list[str], taken: list[str]) -> str | None:
    """Which of our columns one that separates runs of trials is likely to be."""
    roles = ["phase"] if {1, 2} <= set(map(phase_of, labels)) else []
    roles += [
        name for name in ("session", "block", "condition", "phase") if by_name(name, [heading, *labels])
    ]
    if not any(map(cells.looks_numeric, labels)) and heading != "file":
        roles.append("session" if time_order(labels) else "condition")
    return next((name for name in (*roles, "block", "session") if name not in taken), None)
