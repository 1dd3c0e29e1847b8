"""The order of visits and trials, and where beliefs restart."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from painfit.api.check import check
from painfit.data.chronology import time_order
from painfit.data.read import read_trials
from painfit.data.trials import block_keys
from painfit.data.writing import read_written_table, write_table
from painfit.errors import InputError
from painfit.studies.fitting.effects import make_design


@pytest.fixture
def plain(learned):
    return learned.drop(columns=["cue", "expectation"])


def halves(first, second):
    return np.tile(np.repeat([first, second], 6), 4)


@pytest.mark.parametrize(
    "labels",
    [
        "pre|post",
        "pre-treatment|post-treatment",
        "ses-before|ses-after",
        "baseline|post|follow-up",
        "pre|post1|post2",
        "test|retest",
        "ses-2|ses-10",
        "-1|0|1.5",
        "baseline|2 weeks|3 months",
        "baseline|week 4|week 12",
        "15/02/2024|01/03/2024",
        "02/15/2024|01/03/2025",
        "20 Feb 2024|5 March 2024",
        "28022024|01032024",
    ],
)
def test_labels_whose_order_is_plain(labels):
    assert time_order(labels.split("|")[::-1]) == labels.split("|")


@pytest.mark.parametrize(
    "labels",
    [
        "A|B",
        "drug|placebo",
        "01/03/2024|05/02/2024",
        "pre|baseline",
        "post|6 months",
        "pre-drug|post-placebo",
        "2 days before|1 day before",
        "1|01",
    ],
)
def test_labels_whose_order_is_not(labels):
    assert time_order(labels.split("|")) is None


def test_a_stated_order_of_visits_stays_with_the_table_and_sets_the_reference(plain, tmp_path):
    frame = plain.assign(session=halves("winter", "summer"))
    with pytest.raises(InputError, match="--visits a,b,c"):
        read_trials(frame).visit_order()
    ordered = frame.astype({"session": pd.CategoricalDtype(["winter", "summer"], ordered=True)})
    check(frame, out=tmp_path / "a.csv", visits="winter,summer")
    for trials in (read_trials(ordered), read_trials(tmp_path / "a.csv")):
        assert trials.visit_order() == ["winter", "summer"]
        design = make_design(trials.table, "session")
        assert design.coding.levels["session"] == design.cells["session"].tolist() == ["winter", "summer"]
    with pytest.raises(InputError, match="leaves out summer"):
        read_trials(frame, visits="winter")


@pytest.mark.parametrize("numbering", ["right through", "within conditions", "none"])
def test_a_condition_that_changes_with_each_trial_splits_nothing(plain, tmp_path, numbering):
    frame = plain.assign(condition=np.tile(list("aaabbbbaabab"), 4))
    given = {
        "right through": frame.sort_values(["participant", "condition"]),
        "within conditions": frame.assign(trial=frame.groupby(["participant", "condition"]).cumcount()),
        "none": frame.drop(columns="trial"),
    }[numbering]
    table = read_trials(given).table
    assert_frame_equal(table[frame.columns], frame)
    write_table(table, tmp_path / "a.csv")
    for same in (table, table[:3], read_written_table(tmp_path / "a.csv"), read_trials(table[:4]).table):
        assert block_keys(same) == ["participant"]
    with pytest.raises(InputError, match="changes within a block"):
        make_design(table, "condition")


def test_one_stray_condition_does_not_change_where_everyone_restarts(plain):
    frame = pd.concat([plain, plain.assign(participant=plain["participant"] + "b")], ignore_index=True)
    frame["condition"] = np.tile(halves("a", "b"), 2)
    assert "afresh in each condition" in read_trials(frame).restarts()
    frame.loc[2, "condition"] = "b"
    with pytest.raises(InputError, match="comes back after another"):
        read_trials(frame)


def test_phases_run_on_in_the_order_that_is_known(plain):
    frame = plain.assign(phase=halves("one", "another"), trial=(plain["trial"] - 1) % 6)
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="--phases a,b"):
        read_trials(shuffled)
    for trials in (read_trials(frame), read_trials(shuffled, phases="one,another")):
        assert_frame_equal(trials.table[plain.columns], plain)


@pytest.mark.parametrize(
    ("labels", "advice"),
    [
        ({"condition": halves("conditioning", "test")}, "--column phase=condition"),
        ({"phase": halves("conditioning", "test"), "block": halves(1, 2)}, "--carry-on block"),
    ],
)
def test_conditioning_is_not_wiped_before_the_test(plain, saved, follow, labels, advice):
    path = saved(plain.assign(**labels, trial=(plain["trial"] - 1) % 6))
    table = follow(path, asked=advice).table
    assert_frame_equal(table[plain.columns], plain)
    assert block_keys(table) == ["participant"]


def test_a_filter_does_not_cut_stimuli_that_people_learned_from(learned, saved, follow):
    path = saved(learned.assign(phase=halves("conditioning", "test"), block=1))
    table = follow(path, "--where phase!=conditioning", asked="--ratings-where").table
    tested = learned["trial"] > 6
    assert table["stimulus"].tolist() == learned["stimulus"].tolist()
    assert_frame_equal(table[["rating", "expectation"]], learned[["rating", "expectation"]].where(tested))
    assert len(read_trials(path, where={"phase": "test"}, confirm="where").table) == 24
    assert len(read_trials(path, where={"phase": "conditioning"}).table) == 24  # nothing kept comes after


def test_a_filter_may_remove_whole_sequences_but_not_interleaved_trials(sequence):
    assert len(read_trials(sequence, where={"condition": "wild"}).table) == 24
    with pytest.raises(InputError, match="would cut"):
        read_trials(sequence.assign(condition=["calm", "wild"] * 24), where={"condition": "wild"})


def test_rows_sorted_by_stimulus_are_not_taken_for_time(plain, cued, tmp_path):
    def by_size(frame):
        return frame.drop(columns=["trial", "session"], errors="ignore").sort_values("stimulus")

    with pytest.raises(InputError, match="sorted by 'stimulus'"):
        read_trials(by_size(plain))
    assert read_trials(by_size(plain), confirm="order").ordered
    assert read_trials(cued.drop(columns="trial")).ordered
    assert not check(by_size(cued), out=tmp_path / "a.csv").ordered
    assert not read_trials(tmp_path / "a.csv").ordered
