"""Models of pain perception and learning, fitted to trial-by-trial ratings."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use, so that `painfit --help` imports no numerical library.
_HOMES = {
    "InputError": "errors",
    "check": "api.check",
    "demo": "api.demo",
    "design": "api.design",
    "fit": "api.fit",
    "load": "api.results",
    "models": "api.models",
    "norms": "api.norms",
    "power": "api.power",
    "recover": "api.recover",
    "reliability": "api.reliability",
    "run": "api.run",
    "score": "api.score",
    "simulate": "api.simulate",
    "subgroups": "api.subgroups",
    "Derived": "modelling.model",
    "Model": "modelling.model",
    "Parameter": "modelling.parameter",
    "Step": "modelling.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'painfit' has no attribute {name!r}")
    return getattr(import_module(f"painfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
