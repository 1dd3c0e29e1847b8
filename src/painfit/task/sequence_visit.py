"""The sequence task of Onysk et al. (2024), section 4.2."""

from collections.abc import Iterator
from statistics import fmean

import pandas as pd

from painfit.schedules.sequence import HIGHEST_LEVEL, LOWEST_LEVEL, THRESHOLD_LEVEL
from painfit.task.recording import Row
from painfit.task.screens import Box, Fixation, Message, YesNo
from painfit.task.settings import Settings
from painfit.task.stops import CalibrationFailed
from painfit.task.visit import Levels, Visit, steps_up_to

LEVELS = range(LOWEST_LEVEL, HIGHEST_LEVEL + 1)
RESPONSE_TYPES = ("perception", "prediction")


class SequenceVisit(Visit):
    name = "sequence"
    pause_setting = "interval"
    schedule_columns = ("block", "trial", "stimulus", "response_type")
    recorded_columns = ("rating", "confidence", "cursor_start", "cursor_start_confidence")
    timed_events = ("fixation", "stimulus", "scale")

    @classmethod
    def faults(cls, schedule: pd.DataFrame) -> Iterator[tuple[str, pd.Series, str]]:
        yield "block", schedule["block"].isna(), "filled in"
        yield "stimulus", ~schedule["stimulus"].isin(LEVELS), f"a level from {LEVELS[0]} to {LEVELS[-1]}"
        yield "response_type", ~schedule["response_type"].isin(RESPONSE_TYPES), "perception or prediction"

    @classmethod
    def possible_intensities(cls, task: Settings, ceiling: float) -> list[float]:
        levels = steps_up_to(task["baseline"] + task["level_step"], task["level_step"], ceiling)
        return sorted({*levels, *super().possible_intensities(task, ceiling)})

    def calibrate(self) -> Levels:
        painful = YesNo(self.text["threshold_question"], self.text["yes"], self.text["no"])
        acceptable = YesNo(self.text["comfort_question"], self.text["yes"], self.text["no"])
        pause = self.task["interval"]
        thresholds = [
            next(heat for heat in self.ramp(number) if self.probe(heat, pause, painful))
            for number in range(self.task["ramps"])
        ]
        centre = self.round_down(fmean(thresholds))
        while True:
            levels = self._levels_around(centre)
            self.stimulator.check(levels[HIGHEST_LEVEL])
            self.say(self.text["comfort_warning"])
            if self.probe(levels[HIGHEST_LEVEL], pause, acceptable):
                return levels
            centre -= self.task["lower_by"]

    def _levels_around(self, centre: float) -> Levels:
        step, baseline = self.task["level_step"], self.task["baseline"]
        levels = {level: round(centre + (level - THRESHOLD_LEVEL) * step, 6) for level in LEVELS}
        if levels[LOWEST_LEVEL] <= baseline:
            raise CalibrationFailed(
                f"Centred on {centre:g} {self.task['unit']}, the lowest level is not above the baseline of "
                f"{baseline:g}. This person's threshold is too low for the task."
            )
        return levels

    def practise(self) -> None:
        for number in range(self.task["practice_trials"]):
            kind = RESPONSE_TYPES[number % 2]
            answer = self.ask("practice_scale", self._box(kind), self.display.now(), {})
            self.recording.note(
                "practice", response_type=kind, rating=answer.value, confidence=answer.confidence
            )

    def rest_before(self, index: int) -> None:
        block = self.rows[index]["block"]
        same_block = [number for number, row in enumerate(self.rows) if row["block"] == block]
        if block != self.rows[index - 1]["block"]:
            self._rest("between_blocks")
        elif index == same_block[len(same_block) // 2]:
            self._rest("mid_block")

    def _rest(self, kind: str) -> None:
        if seconds := self.task[f"{kind}_break"]:
            notice = Message(self.text[f"{kind}_rest"].replace("{minutes}", f"{round(seconds / 60, 1):g}"))
            self.display.wait_until(self.display.show(notice, self.display.now()) + seconds)
            self.say(self.text["rest_over"])

    def run_trial(self, row: Row, levels: Levels, at: float) -> float:
        fixated = self.show("fixation", Fixation(), at, row)
        delivery = self.stimulate(row, levels[row["stimulus"]], fixated + self.task["interval"])
        box = self._box(row["response_type"])
        answer = self.ask("scale", box, delivery.onset + self.task["stimulus_duration"], row)
        row |= {
            "rating": answer.value,
            "confidence": answer.confidence,
            "response_time": answer.time - answer.onset,
            "cursor_start": 100 * box.start[1],
            "cursor_start_confidence": box.start[0],
        }
        return answer.time

    def _box(self, kind: str) -> Box:
        return Box(
            self.text[f"{kind}_question"],
            tuple(self.text["intensity_labels"]),
            tuple(self.text["confidence_labels"]),
            self.task[f"{kind}_colour"],
            start=(self.rng.random(), self.rng.random()),
        )
