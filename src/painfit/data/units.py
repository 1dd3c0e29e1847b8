"""Refuse numbers whose units are in doubt, naming the option that settles them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.extremes import is_code
from painfit.data.options import Range, ReadOptions
from painfit.data.questions import Question
from painfit.data.sheet import Sheet
from painfit.errors import InputError

DEFAULT_RATING_RANGE = (0.0, 100.0)
_NARROW = 0.15  # stimuli and cues that span less of the rating scale than this are in other units
_STEEP = 2.0  # on a shared scale, a rating moves by at most about one point per point of stimulus
_OVERSHOOT = 0.25  # how far past a stated range a stimulus may lie, as a share of that range
_PHYSICAL_HEADING = re.compile(r"temp|°|celsius|deg|current|volt|joule|pressure|kpa|(?<![a-z])ma(?![a-z])")


def check_ratings(sheet: Sheet, options: ReadOptions) -> Range:
    frame = sheet.frame
    low, high = options.rating_range or DEFAULT_RATING_RANGE
    for name in ("rating", "expectation"):
        if name in frame:
            ratings = frame[name]
            if (outside := (ratings < low) | (ratings > high)).any():
                remedy, answer = _range_remedy(name, ratings, outside, "rating_range", (low, high))
                problem = f"{{value}} is outside the rating scale, {low:g} to {high:g}"
                sheet.refuse(outside, name, f"{problem} {remedy}", **answer)
    top = frame["rating"].max()
    if options.rating_range is None and 0 < top <= 10:
        raise Question(
            f"{sheet.source}: no rating is above {top:g}, but the scale is taken to run from 0 to 100. "
            "Add {answer}, or whatever its ends were (0 100 if that is so).",
            {"rating_range": (0, 1 if top <= 1 else 10)},
        )
    if options.rating_range is None and 10 < top <= 25:
        sheet.note(f"No rating is above {top:g}. If the scale did not run to 100, give --rating-range.")
    if "expectation" in frame and frame["expectation"].max() - low <= (high - low) / 10 < (top - low) / 4:
        sheet.note("Expectations use only the lowest tenth of the rating scale. Check that they share it.")
    return low, high


def scale_confidence(sheet: Sheet, options: ReadOptions) -> None:
    if "confidence" not in sheet.frame:
        return
    confidence = sheet.frame["confidence"]
    low, high = options.confidence_range or (0, 1)
    if (outside := (confidence < low) | (confidence > high)).any():
        remedy, answer = _range_remedy("confidence", confidence, outside, "confidence_range", (low, high))
        sheet.refuse(outside, "confidence", f"{{value}} is outside {low:g} to {high:g} {remedy}", **answer)
    if (low, high) != (0, 1):
        sheet.frame["confidence"] = (confidence - low) / (high - low)
        sheet.note(f"Confidence was rescaled from {low:g} to {high:g} onto 0 to 1.")


def _range_remedy(
    name: str, values: pd.Series, outside: pd.Series, option: str, scale: Range
) -> tuple[str, dict[str, Any]]:
    """What to do about values off their scale, with the likeliest answer if the values point to one."""
    flag, least, most = f"--{option.replace('_', '-')}", values.min(), values.max()
    seen = f"(the column runs from {least:g} to {most:g})."
    strays = values[outside].unique()
    if len(strays) <= 3 and all(map(is_code, strays)):
        codes = [f"{name}={code:g}" for code in strays]
        return f"{seen} If it is a code for no answer, add {{answer}}. If not, give {flag}.", {
            "missing": codes
        }
    ends = [end for end in (5, 7, 10, 100) if 0.8 * end <= most <= end] or ([most] if most % 10 == 0 else [])
    if ends and least >= 0 and most > scale[1] and outside.mean() > 0.05 and name != "expectation":
        start = 1 if ends[0] < 10 and least >= 1 else 0
        return f"{seen} Give the scale's ends, perhaps {{answer}}.", {option: (start, float(ends[0]))}
    return f"{seen} Correct the cell, or give the scale's ends, as in {flag} LOW HIGH.", {}


def check_cue_units(sheet: Sheet, options: ReadOptions, rating_range: Range) -> None:
    """The cued models compare stimulus, cue and rating directly, so all three must share a scale."""
    low, high = options.stimulus_range or rating_range
    if options.cue_range:
        _convert_cues(sheet, options.cue_range, (low, high))
    frame = sheet.frame
    stimulus, cue, spread = frame["stimulus"], frame["cue_mean"], frame["cue_sd"]
    seen = (
        f"{sheet.source}: stimuli run from {stimulus.min():g} to {stimulus.max():g} and cues from "
        f"{cue.min():g} to {cue.max():g}, beside ratings on {rating_range[0]:g} to {rating_range[1]:g}."
    )
    apart = (cue + spread).max() < stimulus.min() or (cue - spread).min() > stimulus.max()
    if apart and not options.cue_range:
        raise InputError(
            f"{seen} Cues and stimuli seem to be in different units. Give the values that mean the ends of "
            "the rating scale: --cue-range LOW HIGH for the cues, --stimulus-range LOW HIGH for the stimuli."
        )
    least, most = min(stimulus.min(), cue.min()), max(stimulus.max(), cue.max())
    if options.stimulus_range:
        if max(low - least, most - high) > _OVERSHOOT * (high - low):
            raise InputError(
                f"{seen} That is far outside --stimulus-range {low:g} {high:g}. "
                "Give the stimulus values that mean the two ends of the rating scale."
            )
    elif doubt := _doubt(sheet, (least, most), rating_range):
        example = (0, 10) if most <= 10 else (0, 100) if high < most <= 100 else None
        already = f", or --stimulus-range {low:g} {high:g} if they are on it already"
        raise Question(
            f"{seen} {doubt} Give the stimulus and cue values that mean the ends of the rating scale, as in "
            f"{'{answer}' if example else '--stimulus-range LOW HIGH'}"
            f"{already if low <= least and most <= high else ''}.",
            {"stimulus_range": example} if example else None,
        )
    else:
        sheet.note("Stimuli and cues are taken to be on the rating scale. If not, give --stimulus-range.")


def _convert_cues(sheet: Sheet, cue_range: Range, stimulus_range: Range) -> None:
    frame = sheet.frame
    factor = (stimulus_range[1] - stimulus_range[0]) / (cue_range[1] - cue_range[0])
    frame["cue_sd"] *= factor
    for name in ("cue_mean", "cue_low", "cue_high"):
        if name in frame:
            frame[name] = stimulus_range[0] + (frame[name] - cue_range[0]) * factor
    sheet.note("Cues were converted from {:g} to {:g} into the units of the stimulus.".format(*cue_range))


def _doubt(sheet: Sheet, used: Range, rating_range: Range) -> str | None:
    (least, most), (low, high) = used, rating_range
    stimulus = sheet.frame["stimulus"]
    if least < low or most > high:
        return "They do not fit on that scale."
    if most - least < _NARROW * (high - low):
        return "They cover so little of that scale that they seem to be in other units."
    if _PHYSICAL_HEADING.search(sheet.heading("stimulus").casefold()):
        return f"The heading {sheet.heading('stimulus')!r} suggests physical units."
    if stimulus.min() >= 30 and 42 <= stimulus.max() <= 55 and (stimulus % 5 != 0).any():
        return "The stimuli look like degrees Celsius."
    if (slope := _least_slope(stimulus, sheet.frame["rating"])) > _STEEP:
        return f"Ratings rise by over {slope:.1f} points per unit of stimulus, so the units seem to differ."
    return None


def _least_slope(stimulus: pd.Series, rating: pd.Series) -> float:
    """Three standard errors below the slope of rating on stimulus, so that noise alone refuses nothing."""
    rated = rating.notna().to_numpy()
    x, y = stimulus.to_numpy()[rated], rating.to_numpy()[rated]
    if len(x) < 10 or np.ptp(x) == 0:
        return 0.0
    slope = np.mean((x - x.mean()) * y) / x.var()
    return float(slope - 3 * np.sqrt((y - slope * x).var() / (x.var() * (len(x) - 2))))
