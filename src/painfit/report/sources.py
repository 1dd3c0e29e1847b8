"""The sources of a rating that reports can put into words."""

from painfit.studies.storage.records import FitRecord, shares

_WEIGHTS = {
    "stimulus": "stimulus_weight",
    "cue": "cue_weight",
    "trait": "trait_weight",
    "expectation": "expectation_weight",
}


def source_weights(record: FitRecord) -> dict[str, str]:
    """The model's weight for each source. A user's quantity of the same name counts only if it is a share."""
    return {source: name for source, name in _WEIGHTS.items() if name in shares(record)}
