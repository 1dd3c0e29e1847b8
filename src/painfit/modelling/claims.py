"""The mechanisms that a report may assert. A model that has one names a control, which lacks only that."""

from typing import NamedTuple


class Claim(NamedTuple):
    statement: str
    rival: str = ""  # another account, which passing the test does not rule out
    larger: tuple[str, str] | None = None  # the group's median of the first must exceed that of the second


CLAIMS = {
    "expectation": Claim(
        "expectation shapes perception",
        "Ratings alone cannot show whether it changes the pain itself or only how it is reported.",
    ),
    "learning": Claim("people learn from the stimuli"),
    "uncertainty": Claim(
        "people learn at a rate that follows their uncertainty",
        "That shows only in a block's first trials, so any other reason for the rate to change there "
        "looks the same.",
    ),
    "confirmation": Claim(
        "people learn more from surprises that confirm a cue",
        larger=("confirming_rate", "conflicting_rate"),
    ),
    "cue": Claim("the cue shapes perception"),
    "spread": Claim("the cue's spread matters"),
    "trait": Claim(
        "each person leans toward a rating of their own",
        "This design cannot tell that from people using the rating scale otherwise than the stimuli were "
        "calibrated for.",
    ),
}
