"""What is true of each kind of experiment. Code asks for one of these facts, and never for a task's name."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str  # as in `Trials.task`, `Model.task` and --task
    title: str
    table_has: str  # what marks the task, to complete "a table that ..."

    learns: bool  # beliefs carry on from trial to trial, so order matters and people can predict
    stated_cues: bool  # a cue states a level and a spread, in `cue_mean` and `cue_sd`
    learned_cues: bool  # a cue is a label in `cue`, and each has its own beliefs
    stimulus_on_scale: bool  # the stimulus is always in the rating's units, so no scaling is estimated
    excludes_flat_raters: bool  # as its paper did; otherwise they get a note

    usual_model: str
    usual_participants: int
    usual_confidence: bool  # its design asks for confidence ratings
    usual_expectations: bool  # its design asks for expectation ratings

    published: bool  # a paper analysed it, so --method published applies
    published_individually: bool  # that paper fitted each person and visit alone, by a factorised likelihood


SEQUENCE = Task(
    name="sequence",
    title="sequence task",
    table_has="has no cues",
    learns=True,
    stated_cues=False,
    learned_cues=False,
    stimulus_on_scale=False,
    excludes_flat_raters=False,
    usual_model="eRL",
    usual_participants=27,
    usual_confidence=True,
    usual_expectations=False,
    published=True,
    published_individually=False,
)
CUE = Task(
    name="cue",
    title="cued task",
    table_has="has cue_mean and cue_sd",
    learns=False,
    stated_cues=True,
    learned_cues=False,
    stimulus_on_scale=True,
    excludes_flat_raters=True,
    usual_model="cue-trait",
    usual_participants=30,
    usual_confidence=False,
    usual_expectations=False,
    published=True,
    published_individually=True,
)
LEARNED_CUE = Task(
    name="learned-cue",
    title="learned-cue task",
    table_has="has a cue column",
    learns=True,
    stated_cues=False,
    learned_cues=True,
    stimulus_on_scale=False,
    excludes_flat_raters=False,
    usual_model="learned-RL",
    usual_participants=30,
    usual_confidence=False,
    usual_expectations=True,
    published=False,
    published_individually=False,
)
TASKS = {task.name: task for task in (SEQUENCE, CUE, LEARNED_CUE)}
