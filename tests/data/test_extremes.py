"""Impossible values stop the run and name their cells; unusual ones that can be real do not."""

import numpy as np
import pandas as pd
import pytest

from painfit.data.read import read_trials
from painfit.errors import InputError
from painfit.studies.fitting.effects import make_design

AGES = [25, 31, 44, 52, 38, 47, 61, 29]


@pytest.fixture
def frame():
    rng = np.random.default_rng(4)
    level = rng.integers(1, 8, 320)
    return pd.DataFrame(
        {
            "participant": np.repeat([f"p{n}" for n in range(1, 9)], 40),
            "session": np.tile(np.repeat([1, 2], 20), 8),
            "stimulus": 42.0 + level,
            "rating": (20 + 7 * level + rng.normal(0, 7, 320)).round(),
        }
    )


@pytest.mark.parametrize("value", [999, 99, -99, -1, 0, 4.6, 465])
def test_a_code_or_slip_in_the_stimulus(frame, saved, value):
    frame.loc[[17, 200], "stimulus"] = value
    with pytest.raises(InputError, match=r"row 19, column 'stimulus'.*row 202.*--confirm stimulus"):
        read_trials(saved(frame))
    assert len(read_trials(frame, confirm="stimulus").table) == 320


def test_a_slip_among_each_persons_own_currents(frame):
    frame["stimulus"] = (frame["stimulus"] / 46 * np.repeat([2, 4, 7, 12, 15, 19, 24, 30], 40)).round(2)
    assert len(read_trials(frame).table) == 320
    frame.loc[5, "stimulus"] *= 10
    with pytest.raises(InputError, match="row 6, column 'stimulus'"):
        read_trials(frame)


@pytest.mark.parametrize(
    "levels", [[47, 48] * 4 + [32], [-1, 1], [-1, 0, 1], [1, 2, 4, 8, 16, 32, 64, 128], [0, 55, 77, 99]]
)
def test_levels_that_are_far_apart_by_design(frame, levels):
    assert len(read_trials(frame.assign(stimulus=np.resize(levels, 320))).table) == 320


def test_a_code_for_one_column_leaves_the_others_alone(frame, saved, follow):
    frame.loc[3, "stimulus"], frame.loc[4, "rating"] = 99, 99
    table = follow(saved(frame), asked="--missing stimulus=99").table
    assert len(table) == 319 and table["rating"].max() == 99


def test_a_code_on_a_short_scale(frame, saved, follow):
    frame["rating"] = (frame["rating"] / 10).round().mask(frame.index == 7, 99)
    trials = follow(saved(frame), asked="row 9, column 'rating'")
    assert trials.rating_range == (0, 10) and trials.table["rating"].isna().sum() == 1


@pytest.mark.parametrize("rows", [slice(0, 119), slice(20, 39), slice(0, 239)])
def test_people_or_visits_on_another_scale(frame, rows):
    frame.loc[rows, "rating"] /= 10
    with pytest.raises(InputError, match=r"p1.* never rate above 10.*--confirm rating"):
        read_trials(frame)
    assert len(read_trials(frame, confirm="rating").table) == 320


def test_people_who_feel_little_are_not_on_another_scale(frame):
    frame.loc[:39, "rating"] = (frame["rating"] - 60).clip(0, 10)
    assert len(read_trials(frame).table) == 320


@pytest.mark.parametrize("age", [999, -9, 470, "unknown"])
def test_an_impossible_covariate_is_noted_and_stops_only_its_use(frame, saved, age):
    path = saved(frame.assign(age=np.repeat([*AGES[:5], age, *AGES[6:]], 40)))
    trials = read_trials(path)
    assert "row 202, column 'age'" in trials.notes[-1]
    with pytest.raises(InputError, match=r"row 202, column 'age'.*--confirm age"):
        make_design(trials.table[trials.table["session"] == "1"], "age")
    assert make_design(read_trials(path, exclude="p6").table, "age").coding.centres == {"age": 40}
    assert "doubts" not in read_trials(path, confirm="age").table.attrs


def test_a_covariate_from_the_table_of_people_is_located_there(frame, saved):
    people = saved(pd.DataFrame({"ID": frame["participant"].unique(), "age": [*AGES[:7], 999]}), "people.csv")
    with pytest.raises(InputError, match=r"people\.csv, row 9, column 'age'"):
        make_design(read_trials(frame, people=people).table, "age")


def test_a_group_that_changes_within_one_person(frame):
    frame["group"] = np.repeat(["patient", "control"], 160)
    frame["drug"] = np.where(frame["session"] == 1, "off", "on")
    frame.loc[60:79, "group"] = "control"
    table = read_trials(frame).table
    with pytest.raises(InputError, match="the group of p2 changes"):
        make_design(table, "group")
    assert len(make_design(table, "drug").cells) == 2
