"""Sort a function's keywords into reading options and analysis settings."""

import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from painfit.data.sources import Data
from painfit.data.study import read_study
from painfit.data.trials import Trials
from painfit.errors import InputError
from painfit.modelling.registry import is_model_file
from painfit.studies.fitting.settings import Settings


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
    """The keywords for `read_trials`, and the settings. Those of a study file give way to stated ones."""
    names = {item.name for item in fields(Settings)}
    stored: dict[str, Any] = {}
    if options.get("study"):
        study = read_study(options["study"])
        stored = dict(study.analysis)
        models = Settings.from_options({"models": stored.get("models")}).models or ()
        files = [str(name) for name in models if is_model_file(str(name))]
        if files and options.get("models") is None:
            paths = ",".join(str(study.folder / str(name) if name in files else name) for name in models)
            raise InputError(
                f"{options['study']} names {', '.join(files)}, but a model file is a program, and a "
                f"study file runs none. If you trust it, add --models {shlex.quote(paths)}"
            )
    reading = {name: value for name, value in options.items() if name not in names}
    return reading, Settings.from_options(stored, {name: options.get(name) for name in names})


def require_unread(data: Data, reading: Mapping[str, Any]) -> None:
    """Checked trials are taken as they are, so an option that would change their reading must not pass."""
    if isinstance(data, Trials):
        already = {"rating_range": data.rating_range, "stimulus_range": data.stimulus_range}
        for name, value in reading.items():
            if (
                value is not None
                and name != "study"
                and not (name in already and already[name] == tuple(value))
            ):
                raise InputError(
                    f"These trials were read already, so {name!r} comes too late. Give it when they are "
                    "read, or pass their .table."
                )
