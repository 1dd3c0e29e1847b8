"""Each suggestion of check, pasted as it is printed, gives the right table."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import load_workbook
from pandas.testing import assert_frame_equal

from painfit.api.check import check
from painfit.data.read import read_trials
from painfit.errors import InputError
from painfit.studies.fitting.effects import make_design

EVENTS = pd.DataFrame({"onset": [0, 20, 40, 60], "stimulus": [44, 46, 45, 47], "rating": [25, 46, 38, 63]})


@pytest.fixture
def plain(learned):
    return learned.drop(columns=["cue", "expectation"])


def events_file(person, rest=""):
    return f"lab/sub-{person}/func/sub-{person}_task-x{rest}_events.tsv"


@pytest.mark.parametrize("heading", ["block number", "run $1", 'the "block"', "run!"])
def test_odd_headings_are_quoted(plain, saved, follow, heading):
    frame = plain.assign(**{heading: plain["trial"] // 7, "trial": (plain["trial"] - 1) % 6})
    assert follow(saved(frame, "my trials.csv"), asked="duplicate").table["block"].nunique() == 2


def test_several_faults_end_in_one_command(plain, saved, follow):
    words = plain["stimulus"].map({30: "low", 40: "low", 50: "medium", 60: "high", 70: "high"})
    pain = (plain["rating"] / 10).round().astype(object).fillna("skipped")
    frame = pd.DataFrame({"Subject": plain["participant"], "intensity": words, "NRS": pain})
    trials = follow(saved(frame), asked="--levels low,medium,high")
    assert trials.rating_range == (0, 10) and trials.table["rating"].isna().sum() == 1
    with pytest.raises(InputError, match=r"painfit\.check\(data, columns=\{'participant': 'Subject'"):
        check(frame)


def test_an_expected_rating_is_never_proposed_as_the_pain(learned, saved, follow):
    frame = learned.rename(columns={"expectation": "pain_expected"})
    with pytest.raises(InputError, match="rating=NAME"):
        follow(saved(frame.rename(columns={"rating": "answer_b"})))
    table = follow(saved(frame.rename(columns={"rating": "pain_after_heat"}))).table
    assert_frame_equal(table[learned.columns], learned)


def test_a_column_made_from_the_ratings_is_never_the_stimulus(plain, saved, follow):
    frame = plain.drop(columns="stimulus").assign(
        intensity=plain.groupby("participant")["rating"].transform("mean"),
        level=(plain["rating"] > plain["rating"].median()) + 1,
    )
    assert follow(saved(frame)).table["stimulus"].nunique() == 1
    assert follow(saved(frame), "--column stimulus=intensity", "computed").table["stimulus"].nunique() == 1


def test_a_stimulus_under_an_unknown_name_is_not_passed_over(plain, saved, follow):
    path = saved(plain.rename(columns={"stimulus": "Stärke"}))
    assert_frame_equal(follow(path, asked="stimulus=Stärke").table[plain.columns], plain)
    assert read_trials(path, columns={"stimulus": "none"}).table["stimulus"].nunique() == 1


def test_trials_without_a_condition_can_be_given_one(plain, saved, follow):
    told = np.tile(np.repeat(["n/a", "more", "less"], 4), 4)
    path = saved(plain.assign(**{"told-more/less": told}))
    for options in ("", "--value condition:n/a=none"):
        table = follow(path, f"--column condition=told-more/less {options}").table
        assert table["condition"].value_counts().to_dict() == {"less": 16, "more": 16, "none": 16}
    with pytest.raises(InputError, match="--value told-more/less:=none"):
        make_design(read_trials(path).table, "told-more/less")
    table = read_trials(plain.assign(**{"a-b/c": np.repeat(list("xxyy"), 12)})).table
    assert list(make_design(table, "a-b/c").coding.terms) == ["a-b/c[y]"]


@pytest.mark.parametrize(
    "options",
    [
        "--exclude p3",
        "--exclude p2,p3",
        "--missing -99",
        "--value condition:clam=calm",
        "--where condition!=clam",
        "--ratings-where condition=",
        "--levels low,high",
        "--visits a,b",
        "--sheet Data",
        "--cue-range 0 10",
        "--confirm age",
        "--carry-on block",
    ],
)
def test_an_option_that_matches_nothing_is_an_error(sequence, saved, typed, options):
    with pytest.raises(InputError, match=options.split()[0]):
        typed(f"{saved(sequence)} {options}")


def test_exclusions_and_filters_as_people_type_them(sequence, saved, typed):
    path = saved(sequence.assign(remark=np.repeat([None, "ill", None, None], 12)))
    for options, people in {
        "--exclude p2,p10": ["007", "José"],
        "--where remark=": ["007", "p2", "p10"],
        "--where remark!=": ["José"],
        "--where participant!=p2 --where participant!=007": ["José", "p10"],
    }.items():
        assert typed(f"{path} {options}").table["participant"].unique().tolist() == people


def test_a_table_of_people_or_of_their_visits(cued, saved):
    trials = saved(cued.rename(columns={"participant": "ID"}))
    saved("ID,age,expectation\n7,30,4\nJosé,40,5\np2,50,6\n", "people.csv")
    joined = read_trials(
        trials, study=saved('people = "people.csv"\n[columns]\nparticipant = "ID"', "s.toml")
    )
    assert joined.table.groupby("participant")["age"].first().dropna().tolist() == [30, 40, 50]
    assert "expectation" not in joined.table and "people.csv has no row for p10." in joined.notes
    visits = cued[["participant", "session"]].drop_duplicates().assign(dose=range(8))
    assert read_trials(cued, people=visits).table["dose"].tolist() == np.repeat(range(8), 6).tolist()
    with pytest.raises(InputError, match="has a row already"):
        read_trials(cued, people=visits.drop(columns="session"))
    with pytest.raises(InputError, match="Nobody in"):
        read_trials(cued, people=pd.DataFrame({"participant": ["x"], "age": 3}))


def test_a_bids_tree_with_people_an_empty_run_and_two_acquisitions(saved, tmp_path):
    saved("participant_id\tarm\nsub-a\tdrug\nsub-b\tdummy\n", "lab/participants.tsv")
    saved(EVENTS, events_file("a", "_acq-arm_run-1"))
    saved(EVENTS, events_file("a", "_acq-leg_run-1"))
    saved(EVENTS, events_file("b", "_acq-arm_run-1"))
    saved(EVENTS[:0], events_file("c", "_acq-arm_run-1"))
    trials = read_trials(tmp_path / "lab", where={"arm": "drug"}, exclude="sub-c")
    assert trials.table["block"].tolist() == ["arm_1"] * 4 + ["leg_1"] * 4
    assert "sub-c_task-x" in trials.notes[0]


def test_a_row_of_data_is_not_taken_for_the_header(saved, follow):
    path = saved("onset\ttrial_type\tvas\n" + "1\thot\t69\n2\trating\t\n" * 3, events_file("a"))
    assert follow(path).table["rating"].tolist() == [69] * 3


def test_conditions_that_take_turns_at_one_intensity_are_not_joined(saved):
    path = saved(EVENTS.assign(stimulus=46, trial_type=["placebo", "control"] * 2), events_file("a"))
    assert read_trials(path).table["rating"].tolist() == EVENTS["rating"].tolist()


@pytest.mark.parametrize("kinds", [None, ["hot", "warm", "warm", "hot"]])
def test_a_missed_rating_or_stimulus_joins_no_trials(saved, kinds):
    events = EVENTS.assign(stimulus=[44, 44, 45, 47], rating=[25, None, 38, 63], trial_type=kinds)
    events = pd.concat([events, events.assign(onset=events["onset"] + 80, stimulus=[44, 44, None, 47])])
    table = read_trials(saved(events.dropna(axis="columns", how="all"), events_file("a"))).table
    np.testing.assert_array_equal(table["rating"], [25, np.nan, 38, 63, 25, np.nan, 63])


def test_a_note_points_to_a_treatment_that_may_be_the_cue(plain):
    trials = read_trials(plain.assign(cream=["placebo", "control"] * 24))
    assert trials.notes == ["The column 'cream' is not used. If it holds the cue, add --column cue=cream."]


def test_a_simulated_recording_never_passes_for_a_real_one(plain, saved, tmp_path):
    stem = "lab/pilot/sub-9/beh/sub-9_task-sequence_beh"
    saved(EVENTS, f"{stem}.tsv")
    saved(json.dumps({"painfit_version": "0", "device": "simulated", "simulation": {}}), f"{stem}.json")
    assert read_trials(tmp_path / "lab").source == "lab (simulated)"
    for name in ("lab/trials.csv", "lab/sub-1/beh/sub-1_task-sequence_beh.tsv"):
        saved(plain, name)
        trials = read_trials(tmp_path / "lab")
        assert len(trials.table) == 48 and "Simulated recordings were not read" in " ".join(trials.notes)


@pytest.mark.parametrize("name", ["summary.csv", "p2_practice.csv", "z copy.csv"])
def test_a_file_that_is_not_more_trials_is_asked_about(plain, saved, follow, tmp_path, name):
    for person, rows in plain.groupby("participant"):
        saved(rows, f"lab/{person}.csv")
    summary = plain.groupby("participant", as_index=False)["rating"].mean()
    saved(summary if name == "summary.csv" else plain[24:36], f"lab/{name}")
    assert_frame_equal(follow(tmp_path / "lab", asked=name).table[plain.columns], plain)


@pytest.mark.parametrize("label", ["Practice", "entraînement", "próba"])
def test_practice_is_asked_about_in_any_language(plain, saved, follow, label):
    path = saved(plain.assign(block=np.where(plain["trial"] < 3, label, "main")))
    assert len(follow(path, asked="look like practice").table) == 40
    assert len(read_trials(path, confirm="practice").table) == 48
    assert len(read_trials(plain.assign(group=np.repeat([label, "rest"], 24))).table) == 48


@pytest.mark.parametrize("name", ["{}_{}.csv", "{}/{}.csv"])
@pytest.mark.parametrize("named", [True, False])
def test_a_file_for_each_visit(plain, saved, follow, tmp_path, name, named):
    frame = plain.assign(participant=np.repeat(["s1", "s2", "s3", "s4"], 12))
    for (person, late), rows in frame.groupby(["participant", frame["trial"] > 6]):
        rows = rows.drop(columns=["trial"] if named else ["trial", "participant"])
        saved(rows, "lab/" + name.format(person, "post" if late else "pre"))
    trials = follow(tmp_path / "lab", asked="session=file_2")
    assert trials.visit_order() == ["pre", "post"] and trials.table["participant"].nunique() == 4


def test_wide_headings_that_hold_visits_or_levels(saved, follow):
    visits = follow(saved("id,pain_pre_1,pain_pre_2,pain_post_1,pain_post_2\na,60,70,30,40\nb,65,75,35,45\n"))
    assert visits.table.query("session == 'pre'")["rating"].tolist() == [60, 70, 65, 75]
    levels = follow(saved("id,pain_high,pain_low\na,60,20\nb,70,30\n")).table
    assert levels[["stimulus", "rating"]].to_numpy().tolist() == [[2, 60], [1, 20], [2, 70], [1, 30]]
    with pytest.raises(InputError, match="row 3, column 'pain_2'"):
        follow(saved("id,pain_1,pain_2\na,60,20\nb,70,3O\n"))


def test_levels_in_the_names_of_events_and_units_in_cells(saved, follow):
    kinds = ["heat_low", "rating", "heat_high", "rating", "heat_high", "rating", "heat_low", "rating"]
    events = pd.DataFrame({"trial_type": kinds, "rating": [None, 20, None, 60, None, 70, None, 30]})
    assert follow(saved(events, events_file("a"))).table["stimulus"].tolist() == [1, 2, 2, 1]
    with_units = saved("participant,stimulus,rating\na,44°C,20\na,47.5°C,60\n")
    assert follow(with_units).table["stimulus"].tolist() == [44, 47.5]


def test_numbers_that_restart_for_no_stated_reason(plain, saved, follow):
    path = saved(plain.assign(trial=(plain["trial"] - 1) % 6))
    assert_frame_equal(follow(path, asked="trial=none").table[plain.columns], plain)


def test_a_frame_of_another_library(plain):
    assert_frame_equal(read_trials(pa.table(plain)).table[plain.columns], plain)  # as Polars does


@pytest.mark.parametrize("cell", ["XFD5000", "Z1048576"])
def test_a_stray_cell_is_refused_before_the_grid_is_filled(plain, tmp_path, cell):
    plain.to_excel(tmp_path / "a.xlsx", index=False)
    book = load_workbook(tmp_path / "a.xlsx")
    book.active[cell].number_format = "0"
    book.save(tmp_path / "formatted.xlsx")
    assert len(read_trials(tmp_path / "formatted.xlsx").table) == 48
    book.active[cell] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"too large once unpacked.*stray"):
        read_trials(tmp_path / "a.xlsx")


def test_repeated_text_in_parquet_is_refused_before_it_is_written_out(tmp_path):
    screen = pd.Categorical.from_codes([0] * 20_000, ["x" * 100_000])
    pd.DataFrame({"rating": 1, "screen": screen}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="too large once unpacked"):
        read_trials(tmp_path / "a.parquet")
