"""The built-in models, and users' own from a file."""

import runpy
from dataclasses import replace
from pathlib import Path

from painfit.errors import InputError
from painfit.modelling import cue, learned_cue, sequence
from painfit.modelling.model import Model

HABITUATION = "+habituation"

DEFAULTS = {
    "sequence": (sequence.RL, sequence.ERL, sequence.KF, sequence.EKF, sequence.RANDOM),
    "cue": (cue.STIMULUS, cue.CUE, cue.CUE_SPREAD, cue.CUE_TRAIT, cue.CUE_PRECISION, cue.CUE_MIXTURE),
    "learned-cue": (
        learned_cue.NONE,
        learned_cue.FIXED,
        learned_cue.ONLY,
        learned_cue.RL,
        learned_cue.KF,
        learned_cue.CONFIRMATION,
    ),
}
RIVALS = (sequence.VKF, cue.CUE_FADING, learned_cue.FADING)
MODELS = {model.name: model for family in (*DEFAULTS.values(), RIVALS) for model in family}
PUBLISHED = {"sequence": DEFAULTS["sequence"], "cue": DEFAULTS["cue"][:4]}

Choice = tuple[Model, bool]  # a model, and whether it gets the habituation term


def find_models(wanted: str | Path | Model | Choice) -> list[Choice]:
    """The models meant by a name, a file or an object. A name or file may end in `+habituation`."""
    if isinstance(wanted, Model):
        return [(wanted, False)]
    if isinstance(wanted, tuple):
        return [wanted]
    text = str(wanted).strip()
    habituation = text.lower().endswith(HABITUATION)
    name = text[: -len(HABITUATION)] if habituation else text
    if is_model_file(text):
        return [(model, habituation) for model in _from_file(Path(name))]
    for model in MODELS.values():
        if model.name.lower() == name.lower():
            return [(model, habituation)]
    raise InputError(
        f"There is no model {name!r}. Choose from {', '.join(MODELS)}, or give a .py file of your own."
    )


def is_model_file(wanted: str) -> bool:
    """Whether `find_models` would run it."""
    return wanted.strip().lower().removesuffix(HABITUATION).endswith(".py")


def is_built_in(model: Model) -> bool:
    """Also in its published form, or with a parameter held."""
    known = MODELS.get(model.name)
    forms = filter(None, (known, known and known.published))
    return any(replace(model, parameters=form.parameters) == form for form in forms)


def choice_name(model: Model, habituation: bool) -> str:
    return model.name + HABITUATION if habituation else model.name


def _from_file(path: Path) -> list[Model]:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path given to --models.")
    try:
        found = runpy.run_path(str(path)).values()
    except Exception as error:
        raise InputError(f"{path} could not be run: {type(error).__name__}: {error}") from error
    models = [item for item in found if isinstance(item, Model) and item not in MODELS.values()]
    if not models:
        raise InputError(f"{path} defines no model. Add a line such as `model = painfit.Model(...)`.")
    return models
