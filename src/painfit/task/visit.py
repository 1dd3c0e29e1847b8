"""The course of a visit, which both tasks share: welcome, calibration, practice, trials."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from painfit.errors import InputError
from painfit.task.recording import Recording, Row
from painfit.task.safety import Delivery, SafeStimulator
from painfit.task.screens import Answer, Display, Fixation, Message, Question, Scale, Screen, YesNo
from painfit.task.settings import Settings
from painfit.task.stops import CalibrationFailed

Marker = Callable[[str, Row], None]
Levels = dict[int, float]  # a schedule's stimulus value: the intensity that gives it

MAX_RAMP_STEPS = 1_000


@dataclass
class Visit(ABC):
    name: ClassVar[str]
    schedule_columns: ClassVar[tuple[str, ...]]  # what a schedule must have
    recorded_columns: ClassVar[tuple[str, ...]]  # what a trial adds to it
    timed_events: ClassVar[tuple[str, ...]]
    pause_setting: ClassVar[str]  # the setting that gives the seconds before each stimulus

    schedule: pd.DataFrame
    settings: Settings
    display: Display
    stimulator: SafeStimulator
    recording: Recording
    rng: np.random.Generator
    markers: Sequence[Marker] = ()

    def __post_init__(self) -> None:
        self.task = self.settings[self.name]
        self.text = self.settings["text"] | self.task["text"]
        self.rows: list[Row] = (
            self.schedule.astype(object).where(self.schedule.notna(), None).to_dict("records")
        )

    @classmethod
    @abstractmethod
    def faults(cls, schedule: pd.DataFrame) -> Iterator[tuple[str, pd.Series, str]]:
        """For a schedule from a file: a column, which rows break a rule, and the rule."""

    @abstractmethod
    def calibrate(self) -> Levels: ...

    @abstractmethod
    def practise(self) -> None: ...

    @abstractmethod
    def rest_before(self, index: int) -> None: ...

    @abstractmethod
    def run_trial(self, row: Row, levels: Levels, at: float) -> float:
        """Run a trial from time `at`, add its results to `row`, and return when the next begins."""

    @classmethod
    def columns(cls, schedule: pd.DataFrame) -> list[str]:
        onsets = [f"{event}_{kind}" for event in cls.timed_events for kind in ("planned", "onset")]
        shared = ["intensity", "peak_intensity", "response_time", "launch", "interrupted"]
        return list(dict.fromkeys([*schedule.columns, *cls.recorded_columns, *shared, *onsets]))

    @classmethod
    def possible_intensities(cls, task: Settings, ceiling: float) -> list[float]:
        """What the device must be able to give, from weakest to strongest."""
        return steps_up_to(task["ramp_start"], task["ramp_step"], ceiling)

    def run(self) -> None:
        levels = self._levels()
        if not self.recording.last("practised"):
            self.say(*self.text["instructions"])
            self.practise()
            self.recording.note("practised")
            self.say(self.text["begin"])
        at = self.display.now()
        for index in range(self.recording.trials_done, len(self.rows)):
            if index:
                self.rest_before(index)
            row = self.rows[index] | {"launch": self.recording.launch}
            at = self.run_trial(row, levels, max(at, self.display.now()))
            self.recording.end_trial(row)
            self.display.show(Message(), self.display.now())
        self.recording.note("finished")

    def _levels(self) -> Levels:
        if calibrated := self.recording.last("calibrated"):
            levels = dict(calibrated["levels"])
            self.stimulator.limit_to(levels.values())
            self.say(self.text["resume"])
            return levels
        # An unfinished calibration starts again from the bottom: its last step may have been too much.
        self.say(*self.text["welcome"])
        levels = self.calibrate()
        self.stimulator.limit_to(levels.values())
        self.recording.note("calibrated", levels=list(levels.items()), unit=self.task["unit"])
        return levels

    def say(self, *pages: str) -> None:
        for page in pages:
            self.display.show(Message(page, self.text["proceed"]), self.display.now())
            self.display.answer()

    def show(self, event: str, screen: Screen, at: float, row: Row) -> float:
        onset = self.display.show(screen, at)
        self._happened(event, row)
        row |= {f"{event}_planned": at, f"{event}_onset": onset}
        return onset

    def ask(self, event: str, question: Question, at: float, row: Row) -> Answer:
        self.show(event, question, at, row)
        answer = self.display.answer()
        self._happened(f"{event}_response", row)
        return answer

    def stimulate(self, row: Row, intensity: float, at: float) -> Delivery:
        row |= {"intensity": intensity, "stimulus_planned": at}
        delivery = self._deliver(intensity, at, lambda: self.recording.begin_trial(row), "stimulus", row)
        row |= {"stimulus_onset": delivery.onset, "peak_intensity": delivery.peak}
        return delivery

    def probe(self, intensity: float, pause: float, question: Scale | YesNo) -> float:
        """One calibration stimulus, and the answer to `question` about it."""
        at = self.display.show(Fixation(), self.display.now()) + pause
        details = {"intensity": intensity}
        self._deliver(intensity, at, lambda: self.recording.note("probe", **details), "calibration", details)
        self.display.show(question, self.display.now())
        answer = self.display.answer().value
        self.recording.note("probe_answer", question=question.question, answer=answer)
        return answer

    def ramp(self, number: int) -> Iterator[float]:
        """Rising intensities. The caller leaves the loop; running out of steps ends the visit."""
        if number:
            self.say(self.text["next_ramp"])
        ceiling = self.stimulator.limits.ceiling
        yield from steps_up_to(self.task["ramp_start"], self.task["ramp_step"], ceiling)
        raise CalibrationFailed(
            f"Calibration was not complete, and its next step is above the ceiling of {ceiling:g} "
            f"{self.task['unit']}. Check the contact with the skin."
        )

    def round_down(self, intensity: float) -> float:
        resolution = self.task["resolution"]
        return round(math.floor(round(intensity / resolution, 6)) * resolution, 6)

    def _deliver(
        self, intensity: float, at: float, before: Callable[[], None], event: str, row: Row
    ) -> Delivery:
        duration = self.task["stimulus_duration"]
        return self.stimulator.deliver(intensity, duration, at, before, lambda: self._happened(event, row))

    def _happened(self, event: str, row: Row) -> None:
        for marker in self.markers:
            marker(event, dict(row))


def steps_up_to(start: float, step: float, ceiling: float) -> list[float]:
    count = math.floor(round((ceiling - start) / step, 9)) + 1
    if not 0 < count <= MAX_RAMP_STEPS:
        raise InputError(
            f"From {start:g} up to the ceiling of {ceiling:g} in steps of {step:g} must make 1 to "
            f"{MAX_RAMP_STEPS} steps. Change --ceiling, or ramp_start and ramp_step in --config."
        )
    return [round(start + step * number, 6) for number in range(count)]
