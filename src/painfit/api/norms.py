"""Export a reference group as one file that can be shared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from painfit.data.writing import require_suffix, write_new
from painfit.errors import InputError
from painfit.modelling.model import Model
from painfit.studies.fitting.preparation import FEWEST_TO_POOL
from painfit.studies.fitting.settings import Settings
from painfit.studies.scoring.norms import Norms, NormsSource, model_names, read_norms
from painfit.studies.scoring.norms_file import norms_bytes


def norms(
    results: NormsSource,
    out: str | Path | None = None,
    *,
    models: str | Model | Sequence[str | Path | Model] | None = None,
) -> Norms:
    """The population that `fit` or `reliability` estimated, without anyone's data or ID, for use in `score`.

    `out` names a JSON file. `models` keeps only some of the fitted models.
    """
    require_suffix(out, ".json")
    found = read_norms(results, model_names(Settings.from_options({"models": models}).models) or None)
    if found.preferred not in found.models:
        found = replace(found, preferred=found.models[0] if models else None)
    if out is not None:
        _save(found, Path(out))
    return found


def _save(found: Norms, out: Path) -> None:
    if min(record["smallest_category"] for record in found.records) < FEWEST_TO_POOL:
        raise InputError(
            f"A category in --effects, coded by words or numbers, has under {FEWEST_TO_POOL} people, so its "
            "effect would describe individuals. Merge it with another and fit again before sharing the norms."
        )
    write_new({out: norms_bytes(vars(found))})
