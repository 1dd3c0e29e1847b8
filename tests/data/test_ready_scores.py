"""Ready scores are read with the same care as trials."""

import numpy as np
import pandas as pd
import pytest

import painfit


def scores():
    rng = np.random.default_rng(0)
    pain = np.repeat(rng.uniform(2, 8, 12), 2) + rng.normal(0, 0.5, 24)
    return pd.DataFrame({"participant": np.repeat(range(12), 2), "session": [1, 2] * 12, "pain": pain})


def test_a_missing_code_is_refused_and_its_remedy_works():
    table = scores()
    table.loc[5, "pain"] = 999
    with pytest.raises(painfit.InputError, match="999 is far from the other values"):
        painfit.reliability(table, scores="pain", report=False)
    row = painfit.reliability(table, scores="pain", missing=["pain=999"], report=False).reliability.iloc[0]
    assert row["n"] == 11 and row["icc"] > 0.8


def test_what_was_left_out_is_noted():
    results = painfit.reliability(scores(), scores="pain", exclude=["3"], report=False)
    assert any("Left out 2 rows" in note for note in results.manifest["notes"])
