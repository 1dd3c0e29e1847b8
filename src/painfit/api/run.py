"""Present an experiment to one participant."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from painfit.api.design import design
from painfit.errors import InputError
from painfit.schedules.visits import require_count, text_key
from painfit.task.bench import check_on_bench
from painfit.task.cue_visit import CueVisit
from painfit.task.plugins import load_plugin
from painfit.task.recording import Recording
from painfit.task.screens import Display
from painfit.task.sequence_visit import SequenceVisit
from painfit.task.settings import Settings, load_settings
from painfit.task.simulated_participant import SimulatedParticipant
from painfit.task.stimulators.choose import choose_stimulator
from painfit.task.stops import Aborted, VisitStopped
from painfit.task.visit import Marker, Visit
from painfit.task.visit_schedule import pick_visit
from painfit.tasks import TASKS

VISITS: dict[str, type[Visit]] = {"cue": CueVisit, "sequence": SequenceVisit}
NOBODY_ATTACHED = "NOBODY MAY BE ATTACHED: no person's answers will limit the stimuli."

Confirm = Callable[[str], bool]


def run(
    task: str,
    participant: str,
    out: str | Path,
    *,
    session: int = 1,
    seed: int = 1,
    schedule: pd.DataFrame | str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    device: str = "simulated",
    address: str | None = None,
    ceiling: float | None = None,
    confirm: Confirm | None = None,
    markers: Marker | str | None = None,
    simulate: bool = False,
    model: str | None = None,
    parameters: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """Run one visit of the "cue" or "sequence" task, record it under `out` and return its trials.

    A real `device` needs `address`, `ceiling` and `confirm`, a function that puts its text to the
    operator and returns the answer. With `simulate`, `model` with `parameters` stands in for the
    person and no window opens. A visit that ends early raises `painfit.task.stops.VisitStopped`.
    """
    protocol, settings, participant = _protocol(task), load_settings(config), str(participant)
    require_count("session", session)
    require_count("seed", seed, least=0)
    if not simulate and (model or parameters):
        raise InputError("--model and --parameter describe a simulated participant. Add --simulate.")
    recording = Recording(Path(out), task, participant, session)
    if schedule is None:
        schedule = design(task, [participant], seed=seed, sessions=session)
    trials = pick_visit(schedule, protocol, participant, session)
    model = model or TASKS[task].usual_model
    setup = {
        "task": task,
        "seed": seed,
        "schedule": hashlib.sha256(trials.to_csv(lineterminator="\n").encode()).hexdigest(),
        "device": device,
        "simulation": {"model": model, "parameters": dict(parameters or {})} if simulate else None,
        "configuration": settings[task],
    }
    recording.check(setup, resume)
    hooks: list[Marker] = []
    if markers:
        hooks.append(load_plugin("--markers", markers) if isinstance(markers, str) else markers)
    rng = np.random.default_rng([seed, text_key(participant), session, text_key("visit")])

    if simulate:
        from painfit.studies.planning.participant import simulate_ratings

        ratings = simulate_ratings(trials, model, dict(parameters or {}), int(rng.integers(2**31)))
        person = SimulatedParticipant(ratings, settings[task], rng, real_time=device != "simulated")
        hooks.append(person.sense)
        confirm = _with_warning(confirm)
    stimulator = choose_stimulator(
        protocol, settings, device, address, ceiling, confirm, lambda: display.operator_ready()
    )
    display: Display = person if simulate else _open_window(settings)

    with closing(display):
        details = {"address": address, "ceiling": stimulator.limits.ceiling, "device": settings["device"]}
        recording.open(setup, protocol.columns(trials), resume, **details)
        visit = protocol(trials, settings, display, stimulator, recording, rng, hooks)
        try:
            with stimulator.armed(display):
                visit.run()
        except BaseException as error:
            with suppress(VisitStopped):  # a failing disk must not hide what the device said
                recording.settle()
                recording.note("stopped", reason=repr(error))
            raise
        with suppress(Aborted):
            visit.say(settings["text"]["finished"])
    return recording.trials()


def bench_check(
    task: str,
    *,
    device: str,
    address: str,
    ceiling: float,
    confirm: Confirm,
    config: str | Path | None = None,
) -> pd.DataFrame:
    """Give each intensity that the task may need, with nobody attached, and return the readings."""
    if device == "simulated":
        raise InputError("--bench-check tries a real device. Name it with --device, --address and --ceiling.")
    protocol, settings = _protocol(task), load_settings(config)
    stimulator = choose_stimulator(
        protocol, settings, device, address, ceiling, _with_warning(confirm), lambda: True
    )
    own = settings[task]
    pause = own[protocol.pause_setting]
    intensities = protocol.possible_intensities(own, stimulator.limits.ceiling)
    return check_on_bench(stimulator, intensities, own["stimulus_duration"], pause)


def _protocol(task: str) -> type[Visit]:
    if task not in VISITS:
        raise InputError(f"The task is {task!r}; it must be cue or sequence.")
    return VISITS[task]


def _with_warning(confirm: Confirm | None) -> Confirm:
    return lambda summary: confirm is not None and confirm(f"{summary} {NOBODY_ATTACHED}")


def _open_window(settings: Settings) -> Display:
    try:
        from painfit.task.window import Window

        return Window(settings)
    except InputError:
        raise
    except Exception as error:  # PsychoPy and pyglet have many errors for a missing screen or library
        raise InputError(
            f"The task window cannot open: {error}. It needs a screen, and `pip install 'painfit[task]'` "
            "on Python 3.11 or 3.12. --simulate needs neither."
        ) from error
