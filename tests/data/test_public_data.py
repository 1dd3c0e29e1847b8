"""Labs' original files against trial tables that were made from them independently."""

import pandas as pd
from pandas.testing import assert_frame_equal

from painfit.data.read import read_trials


def test_onysk_raw_files(shared):
    folder = shared / "data/onysk2024"
    raw = read_trials(folder / "raw", format="onysk").table
    clean = pd.read_csv(folder / "trials.csv", dtype={"participant": "str"})
    assert set(raw["participant"]) - set(clean["participant"]) == {"718"}
    assert set(raw.columns) == set(clean.columns)
    matched = clean[["participant", "condition", "trial"]].merge(raw)[clean.columns]
    assert len(matched) == len(raw) - 320 and matched["rating"].notna().all()
    extra = clean["rating"].isna()
    assert matched.loc[extra, "response_type"].tolist() == ["prediction"] * 108
    assert_frame_equal(matched[~extra], clean[~extra], check_dtype=False, rtol=1e-6)


def test_onysk_mat_and_json_agree(shared):
    mat, json = (
        read_trials(shared / f"data/onysk2024/raw/participant_[567]0[13].{s}") for s in ("mat", "json")
    )
    both = json.table[json.table["participant"].isin(["501", "601", "703"])].reset_index(drop=True)
    assert_frame_equal(mat.table, both)


def test_spacetop_events(shared):
    folder = shared / "data/spacetop"
    events = read_trials(
        folder / "bids_sample",
        columns={
            "stimulus": "stimulusintensity",
            "rating": "outcomerating.rating_value",
            "expectation": "expectrating.rating_value",
        },
        levels="low_stim,med_stim,high_stim",
        values={"cue": {"low_cue": "low", "high_cue": "high"}},
        rating_range=(0, 180),
    ).table
    clean = pd.read_csv(folder / "trials.csv", dtype={"block": "str", "stimulus": float})
    clean = clean[clean["participant"].isin(["sub-0002", "sub-0003"])].reset_index(drop=True)
    assert_frame_equal(events[clean.columns], clean)


def test_hoskin_as_published(shared):
    folder = shared / "data/hoskin2019"
    columns = {"participant": "S", "cue_mean": "Q", "cue_sd": "Std", "stimulus": "X", "rating": "R"}
    published = read_trials(folder / "exp_2_data.csv", columns=columns).table
    clean = read_trials(folder / "trials.csv").table
    assert len(clean) == 2427
    assert_frame_equal(published[clean.columns], clean, check_exact=True)


def test_woo_events_with_their_people(shared):
    columns = {"stimulus": "temperature", "rating": "ratings"}
    table = read_trials(shared / "data/woo2015", columns=columns, rating_range=(0, 200)).table
    assert (len(table), table["participant"].nunique()) == (3201, 33)
    assert table.loc[:1, ["stimulus", "rating", "age"]].to_numpy().tolist() == [
        [44.3, 103, 24],
        [43.3, 3, 24],
    ]
    assert table["regulate-up/down"].value_counts().to_dict() == {"up": 330, "down": 330}
