import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from scipy.io import savemat

from painfit.data.read import read_trials
from painfit.errors import InputError


def assert_reads_as(data, expected, **options):
    assert_frame_equal(read_trials(data, **options).table[expected.columns], expected)


def test_parquet_with_an_index_and_categories(sequence, tmp_path):
    sequence.astype({"condition": "category"}).set_index("participant").to_parquet(tmp_path / "a.parquet")
    assert_reads_as(tmp_path / "a.parquet", sequence)


def test_spss_labels_and_missing_codes(learned, tmp_path):
    coded = learned.assign(cue=(learned["cue"] == "high") * 1.0, rating=learned["rating"].fillna(999))
    labels = {"cue": {0: "low", 1: "high"}, "stimulus": {x: f"level {x}" for x in range(30, 80, 10)}}
    pyreadstat.write_sav(
        coded, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"rating": [999]}
    )
    assert_reads_as(tmp_path / "a.sav", learned)


@pytest.mark.parametrize("shape", ["vectors", "struct", "struct array", "matrix"])
def test_mat(sequence, tmp_path, shape):
    expected = sequence[["participant", "trial", "stimulus", "rating"]][:12]
    numbers = expected.drop(columns="participant")
    variables = {
        "vectors": {name: column.to_numpy() for name, column in numbers.items()},
        "struct": {"data": {name: column.to_numpy() for name, column in numbers.items()}},
        "struct array": {"data": numbers.to_records(index=False)},
        "matrix": {"M": numbers.to_numpy()},
    }[shape]
    savemat(tmp_path / "a.mat", {"participant": "007", **variables})
    columns = {"trial": "M_1", "stimulus": "M_2", "rating": "M_3"} if shape == "matrix" else None
    assert_reads_as(tmp_path / "a.mat", expected, columns=columns)


def test_psychopy_loses_its_practice_and_instruction_rows(saved):
    path = saved(
        "temp,practice_loop.thisN,trials.thisN,slider.response,participant,psychopyVersion,\n"
        ",,,space,01,2024.1,\n44,0,,10,01,2024.1,\n45,,0,30,01,2024.1,\n46,,1,None,01,2024.1,\n,,,,01,2024.1,\n"
    )
    trials = read_trials(path, columns={"stimulus": "temp", "rating": "slider.response"})
    np.testing.assert_array_equal(
        trials.table[["trial", "stimulus", "rating"]], [[1, 45, 30], [2, 46, np.nan]]
    )
    assert trials.exclusions["trials"].tolist() == [1, 2]


def jspsych_log(**on_every_screen):
    screens = [{"trial_type": "instructions", "stimulus": "<p>Hello</p>", "response": " "}]
    for number, (heat, pain) in enumerate([(1, 90), (2, 20), (3, 60)]):
        shared = {"practice": number == 0, **{name: [number, heat][i] for name, i in on_every_screen.items()}}
        screens += [
            {"trial_type": "html-keyboard-response", "stimulus": "+", "response": "j", **shared},
            {"trial_type": "survey", "stimulus": "?", "heat": heat, "response": {"pain": pain}, **shared},
        ]
    return [
        {**s, "trial_index": i, "time_elapsed": 900 * i, "participant": "x"} for i, s in enumerate(screens)
    ]


JSPSYCH_COLUMNS = {"stimulus": "heat", "rating": "response.pain"}
JSPSYCH_TRIALS = pd.DataFrame({"stimulus": [2.0, 3.0], "rating": [20.0, 60.0]})


def test_jspsych_as_json_csv_and_a_jatos_export(saved):
    log = jspsych_log()
    assert_reads_as(saved(json.dumps(log), "a.json"), JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS)
    assert_reads_as(saved(pd.json_normalize(log)), JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS)
    export = saved(f"{json.dumps(log[:3])}\n{json.dumps(log[3:])}\n", "results.txt")
    assert_reads_as(export, JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS, format="jspsych")


def test_jspsych_screens_of_one_trial_never_count_as_two_trials(saved):
    path = saved(json.dumps(jspsych_log(heat=1)), "a.json")
    assert_reads_as(path, JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS)
    assert_reads_as(path, JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS, event="trial_type")
    assert_reads_as(path, JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS, where={"trial_type": "survey"})
    named = [screen | {"part": screen["trial_type"][:4]} for screen in jspsych_log()]
    assert_reads_as(
        saved(json.dumps(named), "c.json"), JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS, where={"part": "surv"}
    )
    numbered = saved(json.dumps(jspsych_log(heat=1, trial=0)), "b.json")
    assert_reads_as(numbered, JSPSYCH_TRIALS, columns=JSPSYCH_COLUMNS)


def test_one_file_for_each_person(sequence, saved, tmp_path):
    for name, rows in sequence.groupby("participant"):
        rows = rows.drop(columns="participant")
        saved(rows.rename(columns=str.title) if name == "p2" else rows, f"lab/{name}.csv")
    for other in ("README.txt", ".hidden.csv", "~$p2.xlsx", "p2.xlsx"):
        saved("not trials", f"lab/{other}")
    assert_reads_as(tmp_path / "lab", sequence)
    assert_reads_as(str(tmp_path / "lab/[!.]*.csv"), sequence)
    assert_reads_as([tmp_path / "lab", tmp_path / "lab/p2.csv"], sequence)
    assert read_trials(tmp_path / "lab").source == "lab"
    saved(sequence.drop(columns=["participant", "rating"]), "lab/p3.csv")
    with pytest.raises(InputError, match=r"no '[Rr]ating' column in p3\.csv"):
        read_trials(tmp_path / "lab")


def test_file_names_never_override_a_likely_participant_column(sequence, saved):
    paths = [saved(sequence.rename(columns={"participant": "subject"}), name) for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match="--column participant=subject"):
        read_trials(paths)
    trials = read_trials(paths, columns={"participant": "subject", "session": "file"})
    assert trials.table["session"].unique().tolist() == ["a", "b"]


def test_unnumbered_trials_of_one_person_in_two_files_are_refused(sequence, saved):
    paths = [saved(sequence.drop(columns="trial"), name) for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match=r"b\.csv, row 2.*also in a\.csv"):
        read_trials(paths)


def test_a_bids_tree_of_recordings(cued, sequence, saved, tmp_path):
    for (person, visit), rows in cued.groupby(["participant", "session"]):
        stem = f"sub-{person}/ses-{visit}/beh/sub-{person}_ses-{visit}_task-cue"
        saved(rows, f"{stem}_beh.tsv")
        saved("{}", f"{stem}_beh.json")
        saved("level\tmA\n1\t2\n", f"{stem}_calibration.tsv")
    saved(cued, "derivatives/sub-p2_task-cue_beh.tsv")
    assert_reads_as(tmp_path, cued)
    saved(sequence, "sub-p2/beh/sub-p2_task-sequence_beh.tsv")
    with pytest.raises(InputError, match="--where task=cue"):
        read_trials(tmp_path)
    assert_reads_as(tmp_path, cued, where={"task": "cue"})
    assert_reads_as(tmp_path, sequence, where={"task": "sequence"})


def test_bids_events_without_trial_numbers(saved, tmp_path):
    events = pd.DataFrame(
        {
            "trial_type": ["welcome", *["expect", "heat", "rate"] * 3],
            "celsius": [None, None, 45, None, None, 47, None, None, 46, None],
            "value": [None, 10, None, 20, 30, None, None, None, None, 60],
        }
    )
    saved(events, "sub-01/ses-a/func/sub-01_ses-a_task-heat_run-02_events.tsv")
    expected = pd.DataFrame({"participant": "sub-01", "session": "ses-a", "block": "2", "trial": [1, 2, 3]})
    expected = expected.assign(stimulus=[45.0, 47, 46], expectation=[10, 30, np.nan], rating=[20, np.nan, 60])
    columns = {"stimulus": "celsius", "expectation": "expect.value", "rating": "rate.value"}
    assert_reads_as(tmp_path, expected, columns=columns)


def test_a_path_that_matches_nothing(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_trials(tmp_path / "*.csv")
    with pytest.raises(InputError, match="no data files"):
        read_trials(tmp_path)
