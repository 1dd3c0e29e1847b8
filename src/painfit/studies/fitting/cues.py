"""Cues that are learned. Each has its own beliefs, and those of one `cue_type` share their parameters."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from painfit.data.trials import block_keys, listed
from painfit.errors import InputError
from painfit.modelling.beliefs import shows
from painfit.studies.fitting.effects import as_text, level_order

MAX_TYPES, MAX_CUES = 12, 64


class Cues(NamedTuple):
    directions: dict[str, float]  # by type
    per_type: int  # the most cues of one type in a block
    columns: dict[str, pd.Series]


def cue_types(table: pd.DataFrame, known: Collection[str] = ()) -> pd.Series:
    """Without a `cue_type`, each cue is a type. So it is if the `known` types of a fit are cues."""
    if "cue_type" not in table or (known and not as_text(table["cue_type"]).isin(known).any()):
        return table["cue"]
    if len(lacking := table.loc[table["cue_type"].isna(), "cue"].unique()):
        raise InputError(f"Column 'cue_type' is empty for the cue {listed(lacking)}. Fill it on every row.")
    return as_text(table["cue_type"])


def read_cues(table: pd.DataFrame, directions: dict[str, float] | None = None) -> Cues:
    """`directions` are those of an earlier study."""
    types = cue_types(table, directions or ())
    directions = directions or _directions(table, types)
    if unknown := set(types) - set(directions):
        raise InputError(
            f"Column {types.name!r} has {listed(sorted(unknown))}, but only {listed(directions)} are known."
        )
    # Cues are numbered as they first appear, since which one is of which type may differ between people.
    blocks = [*(table[name] for name in block_keys(table)), types.rename("type")]
    is_new = table.groupby([*blocks, "cue"], sort=False).cumcount() == 0
    number = is_new.groupby(blocks).cumsum().groupby([*blocks, table["cue"]]).transform("first") - 1
    if (per_type := int(number.max()) + 1) * len(directions) > MAX_CUES:
        raise InputError(
            f"A block has up to {per_type} cues of each of {len(directions)} types; the limit is {MAX_CUES} "
            "in all. If people learn a type as a whole, read it as the cue: --column cue=cue_type"
        )
    columns = {"cue_direction": types.map(directions).astype(float)}
    for label in directions:
        columns |= {shows(label, n): (types.eq(label) & number.eq(n)) * 1.0 for n in range(per_type)}
    return Cues(directions, per_type, columns)


def _directions(table: pd.DataFrame, types: pd.Series) -> dict[str, float]:
    """+1 for a type that stands for more pain than the others, and -1 for less."""
    labels = sorted(types.unique(), key=level_order)
    if len(labels) > MAX_TYPES:
        raise InputError(
            f"Column {types.name!r} has {len(labels)} labels ({listed(labels)}); the limit is {MAX_TYPES}. "
            "Give a column of fewer classes, such as low and high, with --column cue_type=NAME."
        )
    named = {label: float(("high" in label.lower()) - ("low" in label.lower())) for label in labels}
    if set(named.values()) >= {-1.0, 1.0}:
        return named
    evidence = next(
        name for name in ("expectation", "rating", "stimulus") if name in table and table[name].notna().any()
    )
    means = table[evidence].groupby(types).mean()
    return {label: float(np.nan_to_num(np.sign(means[label] - means.mean()))) for label in labels}
