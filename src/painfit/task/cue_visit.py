"""The cued task of Delgado-Sanchez et al. (2024), section 2.2."""

from collections.abc import Iterator, Sequence

import pandas as pd

from painfit.schedules.cue import CARDS, POINTS_PER_CARD
from painfit.task.recording import Row
from painfit.task.screens import Answer, CardChoice, Cards, Fixation, Message, Scale
from painfit.task.stops import CalibrationFailed
from painfit.task.visit import Levels, Visit

SIDES = ("left", "right")
CARD_COLUMNS = ("cue_low", "cue_high", "lure_low", "lure_high")


class CueVisit(Visit):
    name = "cue"
    pause_setting = "cards"
    schedule_columns = ("trial", "stimulus", *CARD_COLUMNS, "target_side", "interval")
    recorded_columns = ("target_low", "target_high", "chose_target", "choice_time", "rating", "cursor_start")
    timed_events = ("fixation", "choice", "cards", "stimulus", "scale")

    @classmethod
    def faults(cls, schedule: pd.DataFrame) -> Iterator[tuple[str, pd.Series, str]]:
        values = [card * POINTS_PER_CARD for card in CARDS]
        for column in CARD_COLUMNS:
            yield column, ~schedule[column].isin(values), f"one of {values}"
        on_a_card = schedule[["cue_low", "cue_high"]].eq(schedule["stimulus"], axis=0).any(axis=1)
        yield "stimulus", ~on_a_card, "cue_low or cue_high"
        yield "target_side", ~schedule["target_side"].isin(SIDES), "left or right"
        yield (
            "interval",
            ~pd.to_numeric(schedule["interval"], errors="coerce").between(0, 3600),
            "0 to 3600 s",
        )

    def calibrate(self) -> Levels:
        labels = tuple(f"{number}\n{label}" for number, label in enumerate(self.text["calibration_labels"]))
        question = Scale(self.text["calibration_question"], labels, start=0, top=10, whole=True)
        for number in range(self.task["ramps"]):
            ratings = []
            for intensity in self.ramp(number):
                ratings.append(
                    (intensity, self.probe(intensity, self.task["calibration_interval"], question))
                )
                if ratings[-1][1] >= CARDS[-1]:
                    break
        levels = {card * POINTS_PER_CARD: self.round_down(first_reached(card, ratings)) for card in CARDS}
        if len(set(levels.values())) < len(levels):
            raise CalibrationFailed(
                "The ratings rose too fast to give five different levels. Use smaller steps."
            )
        return levels

    def practise(self) -> None:
        for index in self.rng.integers(len(self.rows), size=self.task["practice_trials"]):
            row = self.rows[index] | {"trial": None}
            answer = self._choose(row, self.display.now(), prefix="practice_")
            self.recording.note("practice", chose_target=row["chose_target"])
            feedback = Message(self.text["correct" if row["chose_target"] else "wrong"])
            self.display.wait_until(self.display.show(feedback, answer.time) + self.task["feedback"])

    def rest_before(self, index: int) -> None:
        if self.task["break_every"] and index % self.task["break_every"] == 0:
            self.say(self.text["rest"])

    def run_trial(self, row: Row, levels: Levels, at: float) -> float:
        choice = self._choose(row, at)
        row |= {"target_low": row["cue_low"], "target_high": row["cue_high"]}
        if not row["chose_target"]:
            # The cards must not lie: the stimulus comes from the pair that was chosen.
            stimulus = row["lure_low" if row["stimulus"] == row["cue_low"] else "lure_high"]
            row |= {"stimulus": stimulus, "cue_low": row["lure_low"], "cue_high": row["lure_high"]}
        low, high = row["cue_low"], row["cue_high"]
        row |= {"cue_mean": (low + high) / 2, "cue_sd": abs(high - low) / 2}

        shown = self.show("cards", Cards(_cards(row, "cue")), choice.time, row)
        delivery = self.stimulate(row, levels[row["stimulus"]], shown + self.task["cards"])

        scale = Scale(self.text["rating_question"], tuple(self.text["rating_labels"]), self.rng.random())
        due = delivery.onset + self.task["stimulus_duration"] + self.task["rating_delay"]
        answer = self.ask("scale", scale, due, row)
        row |= {
            "rating": answer.value,
            "response_time": answer.time - answer.onset,
            "cursor_start": scale.top * scale.start,
        }
        return answer.time + row["interval"]

    def _choose(self, row: Row, at: float, prefix: str = "") -> Answer:
        target, lure = _cards(row, "cue"), _cards(row, "lure")
        left, right = (target, lure) if row["target_side"] == "left" else (lure, target)
        fixated = self.show(f"{prefix}fixation", Fixation(), at, row)
        question = CardChoice(self.text["choice_question"], left, right)
        answer = self.ask(f"{prefix}choice", question, fixated + self.task["fixation"], row)
        row |= {
            "chose_target": int(SIDES[int(answer.value)] == row["target_side"]),
            "choice_time": answer.time - answer.onset,
        }
        return answer


def first_reached(rating: float, ramp: Sequence[tuple[float, float]]) -> float:
    """The intensity at which a ramp of (intensity, rating) first reached `rating`.

    A rating that was jumped over lies proportionally between the two steps around it.
    """
    below = (0.0, 0.0)
    for intensity, given in ramp:
        if given >= rating:
            return below[0] + (intensity - below[0]) * (rating - below[1]) / (given - below[1])
        below = (intensity, given)
    raise CalibrationFailed(f"No stimulus was rated {rating} or more.")


def _cards(row: Row, pair: str) -> tuple[int, int]:
    return int(row[f"{pair}_low"]) // POINTS_PER_CARD, int(row[f"{pair}_high"]) // POINTS_PER_CARD
