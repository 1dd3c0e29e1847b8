"""Sort a function's keywords into reading options and analysis settings."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from painfit.data.study import read_study
from painfit.studies.fitting.settings import Settings


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
    """The keywords for `read_trials`, and the settings. Those of a study file give way to stated ones."""
    names = {item.name for item in fields(Settings)}
    stored: dict[str, Any] = {}
    if options.get("study"):
        study = read_study(options["study"])
        stored = dict(study.analysis)
        if models := Settings.from_options({"models": stored.get("models")}).models:
            stored["models"] = [str(study.folder / str(m)) if ".py" in str(m) else m for m in models]
    reading = {name: value for name, value in options.items() if name not in names}
    return reading, Settings.from_options(stored, {name: options.get(name) for name in names})
