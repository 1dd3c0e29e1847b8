"""The sentences of a person's profile, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from painfit.report.drawing import label
from painfit.report.sources import source_weights
from painfit.report.words import joined, sentence, shown, spoken
from painfit.studies.scoring.change import MEASUREMENT
from painfit.studies.storage.records import FitRecord, habits, quantities, shares

Row = Mapping[str, Any]

SOURCES = {
    "stimulus": "the stimulus itself",
    "cue": "the cue",
    "trait": "their own usual rating",
    "expectation": "what they expected",
}
PLAIN = {
    "stimulus_weight": "how much the stimulus itself counts",
    "cue_weight": "how much the cue counts",
    "trait_weight": "how much their own usual rating counts",
    "trait_mean": "the usual rating that they lean toward",
    "stimulus_variance": "how vague the stimulus is to them",
    "cue_variance": "how vague the cue is to them",
    "trait_variance": "how loosely they hold to their usual rating",
    "spread_shift": "how much more pain a vague cue suggests",
    "spread_widening": "how much they discount a vague cue",
    "expectation_weight": "how much expectation shapes what they feel",
    "learning_rate": "how quickly their expectations change",
    "stimulus_level": "their rating of an average stimulus",
    "stimulus_gain": "how steeply ratings rise with the stimulus",
    "response_noise": "how much their ratings scatter",
    "habituation": "how much stronger the first stimuli feel",
    "anchoring": "how much they stick to their last answer",
    "carry_over": "how much of their scatter lasts",
    "error_persistence": "how long that lasts",
    "confidence_scale": "how little doubt adds to the scatter",
}
MISSES = {
    "mean": "their average rating",
    "sd": "how widely their ratings vary",
    "stimulus_correlation": "how closely their ratings follow the stimulus",
    "autocorrelation": "how each rating follows the one before",
}
MOST_CHANGES = 3
VAGUE_SHARE = 0.3  # the width of an interval


def title(parameter: str) -> str:
    return sentence(spoken(parameter))


def meaning(parameter: str, record: FitRecord) -> str:
    return PLAIN.get(parameter) or quantities(record)[parameter]["description"]


def in_reading_order(parameters: Sequence[str], record: FitRecord) -> list[str]:
    """Weights and rates first. Variances and unbounded quantities, which are hard to read, are late."""
    known, first, last = quantities(record), shares(record), habits(record)
    return sorted(
        parameters,
        key=lambda p: (
            p in last,
            p not in first,
            known[p]["unit"] == "squared points" or known[p]["bounds"] is None,
        ),
    )


def set_name(row: Row, keys: Sequence[str]) -> str:
    return ", ".join(f"visit {row[key]}" if key == "session" else str(row[key]) for key in keys)


def reference_group(records: Sequence[FitRecord]) -> str:
    low, high = (extreme(record["n_people"] for record in records) for extreme in (min, max))
    coding = records[0]["coding"]
    adjusted = [
        label(name.replace("session", "visit"), 20) for name in (*coding["levels"], *coding["centres"])
    ]
    size = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    return f"a reference group of {size} people" + (
        f", allowing for {joined(adjusted, 4)}" if adjusted else ""
    )


def split(scores: Mapping[str, Row], record: FitRecord, column: str = "mean") -> dict[str, float]:
    """The sources of a rating, if the model has weights that say."""
    found = {
        source: scores[name][column] for source, name in source_weights(record).items() if name in scores
    }
    if list(found) == ["expectation"]:
        found = {"stimulus": 1 - found["expectation"]} | found
    return found if abs(sum(found.values()) - 1) < 1e-3 else {}


def drivers(scores: Mapping[str, Row], record: FitRecord, when: str) -> str:
    start = f"In {label(when, 30)}, about" if when else "About"
    if not (found := split(scores, record)):
        text = f"This model gives no shares. It assumes this of a person: {record['description']}."
    else:
        first, *rest = sorted(found, key=lambda name: -found[name])
        others = joined(f"{found[name]:.0%} from {SOURCES[name]}" for name in rest)
        text = f"{start} {found[first]:.0%} of a rating comes from {SOURCES[first]}, with {others}."
        weights = source_weights(record).values()
        widths = [row["hdi_high"] - row["hdi_low"] for name, row in scores.items() if name in weights]
        if max(widths) > VAGUE_SHARE:
            text += " This split is uncertain: see the intervals below."
    if (
        (rate := scores.get("learning_rate"))
        and "learning_rate" in shares(record)
        and not rate["barely_informed"]
    ):
        text += f" After a surprise, their expectation moves {rate['mean']:.0%} of the way to what they felt."
    return label(text, 330)


def standing(row: Row) -> str:
    if row["barely_informed"]:
        return "too uncertain to place"
    side = "clearly high" if row["percentile_low"] > 50 else "could be average"
    side = "clearly low" if row["percentile_high"] < 50 else side
    return f"place {min(max(round(row['percentile']), 1), 100)}: {side}"


def fit(people: Sequence[Row], keys: Sequence[str]) -> str:
    """The verdict on the visit or condition that fits worst."""
    order = ["poor", "partial", "good", "unknown"]
    row = min(people, key=lambda row: (order.index(row["fit"]), row["explained"]))
    if row["fit"] == "unknown":
        return "There are too few ratings to tell."
    where = f" in {label(set_name(row, keys), 30)}, where it does worst" if len(people) > 1 else ""
    explains = f"It explains {row['explained']:.0%} of the ups and downs of their ratings{where}"
    if row["fit"] == "poor":
        return (
            f"No. {explains}. They may give much the same rating whatever happens, or have misunderstood the "
            "task. Do not rely on the scores."
        )
    if row["fit"] == "partial":
        missed = joined(MISSES[name] for name in row["failed_checks"].split())
        return f"Partly. {explains}, but it misses {missed}. Read the scores with care."
    return f"Yes. {explains}, and ratings simulated from it look like theirs."


def change(rows: Sequence[Row], keys: Sequence[str], record: FitRecord) -> str:
    if not rows:
        return ""
    ordinary = rows[0]["judged_against"] != MEASUREMENT
    limit = (
        "both measurement error and ordinary variation between visits" if ordinary else "measurement error"
    )
    order = in_reading_order([row["parameter"] for row in rows], record)

    def span(row: Row) -> str:
        others = set_name(row, [key for key in keys if key != "session"])
        visits = f"from visit {label(row['from_session'], 20)} to {label(row['session'], 20)}"
        return f"{visits} ({label(others, 20)})" if others else visits

    changed = [
        f"{spoken(row['parameter'])} {'rose' if row['change'] > 0 else 'fell'} by "
        f"{shown(abs(row['change']))} {span(row)}"
        for row in sorted(rows, key=lambda row: order.index(row["parameter"]))
        if row["reliable"]
    ]
    spans = joined(dict.fromkeys(map(span, rows)), MOST_CHANGES, "or")
    text = f"No score changed {spans} by more than {limit}. Small changes can be missed."
    if changed:
        text = f"Yes. {sentence(joined(changed, MOST_CHANGES))}. That exceeds {limit}."
    if ordinary:
        return f"{text} The reference group's practice effect is allowed for."
    return f"{text} These norms cannot say whether a change is more than practice or day-to-day variation."
