"""The contract of the trial table: order, types, exclusions and refusals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from painfit.data import limits
from painfit.data.read import read_table, read_trials
from painfit.errors import InputError


def excluded(trials):
    return {reason: (rows, people) for reason, rows, people in trials.exclusions.itertuples(index=False)}


def notes(trials):
    return " ".join(trials.notes)


def test_columns_decide_the_task(sequence, cued, learned):
    assert [read_trials(frame).task for frame in (sequence, cued, learned)] == [
        "sequence",
        "cue",
        "learned-cue",
    ]
    assert read_trials(cued.assign(cue="a")).task == "cue"
    assert read_trials(sequence.assign(cue_mean=np.nan, cue="", session=None)).task == "sequence"


def test_any_row_order_gives_the_natural_one_and_the_input_is_untouched(sequence):
    shuffled = sequence.sample(frac=1, random_state=0)
    before = shuffled.copy()
    trials = read_trials(shuffled)
    assert_frame_equal(trials.table, sequence[trials.table.columns])
    assert_frame_equal(shuffled, before)
    assert read_trials(trials) is trials


@given(st.lists(st.tuples(*[st.integers(1, 12)] * 4), min_size=1, max_size=30, unique=True))
def test_order_is_that_of_sorted_numbers(keys):
    names = ["participant", "session", "block", "trial"]
    table = read_trials(pd.DataFrame(keys, columns=names).assign(stimulus=1, rating=50)).table
    assert list(table[names].astype(int).itertuples(index=False, name=None)) == sorted(keys)


def test_row_order_numbers_trials_before_any_is_dropped():
    frame = pd.DataFrame({"participant": list("babab"), "stimulus": [1, 2, None, 4, 5], "rating": 50})
    trials = read_trials(frame)
    assert trials.table[["trial", "stimulus"]].to_numpy().tolist() == [[1, 2], [2, 4], [1, 1], [3, 5]]
    assert excluded(trials) == {"No stimulus": (1, 1)}


def test_other_columns_are_numbers_only_if_all_are(sequence, saved):
    frame = sequence.assign(age=31, room=["3"] * 47 + ["3b"], worker="12345678901234567891")
    table = read_trials(saved(frame)).table
    assert table.iloc[0][["age", "room", "worker"]].tolist() == [31, "3", "12345678901234567891"]


def test_two_cue_levels_give_the_mean_and_population_sd():
    frame = pd.DataFrame({"participant": "a", "cue_low": [30, 40], "cue_high": [70, 40]})
    table = read_trials(frame.assign(stimulus=[70, 40], rating=[60, 35])).table
    assert table[["cue_mean", "cue_sd"]].to_numpy().tolist() == [[50, 20], [40, 0]]


def test_every_excluded_row_is_counted():
    frame = pd.DataFrame(
        {
            "participant": np.repeat(["borderline", "careless", "flat", "silent"], 8),
            "session": np.tile(np.repeat([1, 2], 4), 4),
            "stimulus": np.tile([30, 70], 16),
            "rating": np.arange(32.0) + 20,
            "cue_mean": 50,
            "cue_sd": 20,
            "chose_target": True,
        }
    )
    frame.loc[[0, 8, 9], "chose_target"] = False  # 75% of a visit passes; 50% fails despite 75% overall
    frame.loc[20:23, "rating"] = 0
    frame.loc[24:, "rating"] = np.nan
    trials = read_trials(frame)
    assert excluded(trials) == {
        "Chose the target on under 75% of a visit's trials": (8, 1),
        "Chose the lure": (1, 1),
        "Gave no rating at all": (8, 1),
        "Ratings never vary within a visit": (8, 1),
    }
    assert trials.table["participant"].tolist() == ["borderline"] * 7
    assert "Every cue has the same spread" in notes(trials)


def test_doubtful_raters_are_named_but_kept(sequence):
    frame = sequence.assign(response_type="perception")
    assert read_trials(frame).notes == []
    frame.loc[:11, "rating"] = 40.1
    frame.loc[12:23, "rating"] = 100 - frame["rating"]
    frame.loc[24:28, "rating"] = np.nan
    trials = read_trials(pd.concat([frame, frame[36:].assign(participant="p010")]))
    assert len(trials.table) == 60
    for expected in [
        "visit for 007.",
        "rises for José.",
        "missing for p2 (42%).",
        "p010 = p10",
        "only in zeros",
    ]:
        assert expected in notes(trials)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rating", "ouch", "'ouch' is not a number.*--missing"),
        ("rating", "inf", "not a number"),
        ("rating", "101", "101 is outside.*--rating-range"),
        ("rating", "-99", "--missing"),
        ("confidence", "80", "--confidence-range"),
        ("participant", "", "empty"),
        ("participant", "P2", "only in case"),
        ("participant", "Total", "summary"),
        ("condition", "NA", "empty"),
        ("trial", "", "empty"),
        ("response_type", "pain", "--value response_type:"),
    ],
)
def test_a_bad_cell_is_located(sequence, saved, column, value, message):
    frame = sequence.astype("str")
    frame.loc[5, column] = value
    path = saved("My study\n\n" + frame.to_csv(index=False))
    with pytest.raises(InputError, match=f"trials.csv, row 9, column '{column}': .*{message}"):
        read_trials(path)


def test_duplicates_name_both_rows_and_the_likely_block(sequence, saved):
    path = saved(pd.concat([sequence.assign(run=1), sequence[2:3].assign(run=2)]))
    with pytest.raises(InputError, match=r"row 50: duplicate.*row 4 .*--column block=run"):
        read_trials(path)
    assert len(read_trials(path, columns={"block": "run"}).table) == 49


def test_a_missing_column_gets_a_suggestion(sequence):
    frame = sequence.rename(columns={"participant": "Subject ID", "rating": "VAS"})
    with pytest.raises(InputError, match='--column "participant=Subject ID" --column rating=VAS'):
        read_trials(frame)
    with pytest.raises(InputError, match="Did you mean VAS"):
        read_trials(frame, columns={"rating": "VASS"})
    trials = read_trials(frame.assign(rating="old"), columns={"participant": "subject id", "rating": "VAS"})
    assert_frame_equal(trials.table.drop(columns="rating_original"), read_trials(sequence).table)


@pytest.mark.parametrize(
    "text", ["", "\n \n", "participant,stimulus,rating\n", "participant,stimulus,rating\n,,\n"]
)
def test_an_empty_file_is_refused(saved, text):
    with pytest.raises(InputError, match=r"trials\.csv is empty"):
        read_trials(saved(text))


def test_filters_codes_and_levels(saved):
    rows = "a,1,Low,-99\na,1,high,skip\na,1,mid,40\na,2,low,50\nb,1,low,20\n"
    path = saved("participant,session,stimulus,rating\n" + rows)
    options = {"where": {"session": 1}, "exclude": ["b"], "missing": [-99, "skip"]}
    with pytest.raises(InputError, match="--levels"):
        read_trials(path, **options)
    trials = read_trials(path, levels="low,mid,high", **options)
    np.testing.assert_array_equal(trials.table[["stimulus", "rating"]], [[1, np.nan], [3, np.nan], [2, 40]])
    assert excluded(trials) == {"Left out by the filter session=1": (1, 1), "Excluded by name": (1, 1)}
    with pytest.raises(InputError, match=r"no row has session=3.*1, 2"):
        read_trials(path, where={"session": 3})


def test_a_participant_column_that_is_empty(sequence):
    with pytest.raises(InputError, match="the participant is empty"):
        read_trials(sequence.assign(participant=None))


def test_a_filter_tells_007_from_7():
    frame = pd.DataFrame({"participant": ["007", "7"], "stimulus": 1, "rating": [20, 30]})
    assert read_trials(frame, where={"participant": "7"}).table["rating"].tolist() == [30]


def test_schedules_need_no_ratings(cued):
    for schedule in (cued.drop(columns="rating"), cued.assign(rating=np.nan)):
        table = read_trials(schedule, need_ratings=False).table
        assert len(table) == 48 and table["rating"].isna().all()
        with pytest.raises(InputError, match="rating"):
            read_trials(schedule)


def test_scores_are_read_without_the_rules_for_trials(saved):
    path = saved("ID;Visit;score\n007;1;1,5\n007;2;-99\n")
    table = read_table(path, columns={"participant": "ID", "session": "Visit"}, missing=["-99"])
    expected = pd.DataFrame({"participant": "007", "session": ["1", "2"], "score": [1.5, np.nan]})
    assert_frame_equal(table, expected)


def test_names_stay_text_in_a_notebook(sequence):
    html = read_trials(sequence.replace({"p2": "<script>"}))._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html


def test_size_limits(sequence, saved, monkeypatch):
    path = saved(sequence)
    monkeypatch.setattr(limits, "MAX_ROWS", 47)
    with pytest.raises(InputError, match="48 rows, and the limit is 47"):
        read_trials(path)
    with path.open("ab") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"too large.*bytes"):
        read_trials(path)


def test_the_table_from_a_file_can_be_edited(cued, saved):
    table = read_trials(saved(cued)).table
    table.loc[0, ["stimulus", "rating"]] = 1.0
    assert table.loc[0, "stimulus"] == 1
