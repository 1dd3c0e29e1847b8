"""One known study, saved as labs save theirs, gives the same trials once check's advice is followed."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from painfit.errors import InputError

PEOPLE, TRIALS = ["p1", "p2", "p10"], 10


def study(seed):
    rng = np.random.default_rng(seed)
    temp = np.concatenate([rng.permutation([44, 45, 46, 47, 48] * 2) for _ in PEOPLE])
    vas = (9 * (temp - 41) + rng.normal(0, 9, len(temp))).clip(1, 97).round()
    number = np.tile(np.arange(1, TRIALS + 1), len(PEOPLE))
    return pd.DataFrame({"subject": np.repeat(PEOPLE, TRIALS), "n": number, "temp": temp, "vas": vas})


def write(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    tabs = path.suffix == ".tsv"
    frame.to_csv(path, index=False, sep="\t" if tabs else ",", na_rep="n/a" if tabs else "")


def each_person(frame):
    return [(name, rows.drop(columns=["subject", "n"])) for name, rows in frame.groupby("subject")]


def long_table(frame, folder):
    write(frame.rename(columns={"n": "TrialNo"}).sort_values(["subject", "temp"]), folder / "all.csv")


def interleaved_conditions(frame, folder):
    frame = frame.assign(condition=np.where(frame["temp"] > 45, "high", "low"))
    write(frame.rename(columns={"n": "trial"}).sort_values("condition"), folder / "all.csv")


def phases(frame, folder):
    frame = frame.assign(stage=np.where(frame["n"] > 5, "test", "training"), trial=(frame["n"] - 1) % 5)
    write(frame.drop(columns="n").sort_values(["stage", "trial"]), folder / "all.csv")


def timestamps(frame, folder):
    when = pd.Timestamp("2024-03-01 09:58") + pd.to_timedelta(frame["n"] * 31, "s")
    write(frame.assign(timestamp=when).drop(columns="n").sample(frac=1, random_state=1), folder / "all.csv")


def practice_rows(frame, folder):
    tried = frame[frame["n"] < 3].assign(part="Übung", vas=12.0)
    rows = pd.concat([tried, frame.assign(part="Haupt")]).sort_values("subject", kind="stable")
    write(rows.drop(columns="n"), folder / "all.csv")


def wide_table(frame, folder):
    wide = frame.pivot(index="subject", columns="n", values=["temp", "vas"])
    wide.columns = [f"{name}_{number}" for name, number in wide.columns]
    write(wide[sorted(wide.columns)].assign(vas_mean=50).reset_index(), folder / "all.csv")


def file_for_each(frame, folder):
    for name, rows in each_person(frame):
        write(rows, folder / f"{name}.csv")
    write(pd.DataFrame({"id": PEOPLE, "mood": 3, "sleep": 7}), folder / "questionnaire.csv")
    (folder / "p4.csv").write_text("")


def folder_for_each(frame, folder):
    for name, rows in each_person(frame):
        write(rows.assign(subject=name), folder / "raw" / name / "task.csv")
    write(pd.DataFrame({"subject": PEOPLE, "pain": 3, "sleep": 7}), folder / "baseline.csv")


def row_for_each_question(frame, folder):
    both = [frame.assign(scale="pain"), frame.assign(scale="unpleasantness", vas=frame["n"] % 3 + 14)]
    write(pd.concat(both).rename(columns={"n": "trial"}), folder / "all.csv")


def sheet_for_each(frame, folder):
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        pd.DataFrame({"About": ["Heat study"]}).to_excel(book, sheet_name="Notes", index=False)
        for name, rows in each_person(frame):
            rows.to_excel(book, sheet_name=name, index=False)


def mat_cells(frame, folder):
    people = np.empty(len(PEOPLE), [("subject", object), ("temp", object), ("vas", object)])
    for number, (name, rows) in enumerate(each_person(frame)):
        people[number] = name, rows["temp"].to_numpy(), rows["vas"].to_numpy()
    savemat(folder / "study.mat", {"data": people})


def mat_matrices(frame, folder):
    matrices = {name: frame[name].to_numpy().reshape(len(PEOPLE), -1) for name in ("temp", "vas")}
    savemat(folder / "study.mat", {"subject": np.array(PEOPLE, object), **matrices})


def bids(events):
    def save(frame, folder):
        for name, rows in each_person(frame):
            log = pd.DataFrame([event for trial in rows.itertuples() for event in events(trial)])
            log.insert(0, "onset", np.arange(len(log)) * 4.5)
            path = folder / f"sub-{name}/func/sub-{name}_task-heat_events.tsv"
            write(log.sort_values(log.columns[1], kind="stable"), path)

    return save


def psychopy(frame, folder):
    for name, rows in each_person(frame):
        tried = rows[:2].assign(**{"essai.thisN": [0, 1]})
        main = rows.assign(**{"trials.thisN": range(TRIALS)})
        log = pd.concat([pd.DataFrame({"welcome.started": [0.1]}), tried, main])
        log["slider.response"] = [None if pd.isna(vas) else f"['{vas:g}']" for vas in log.pop("vas")]
        stopped = pd.DataFrame({"temp": [46], "trials.thisN": [TRIALS]})
        write(pd.concat([log.assign(participant=name), stopped]), folder / f"{name}_heat.csv")


def psychopy_with_a_row_for_the_heat(frame, folder):
    for name, rows in each_person(frame):
        log = pd.concat([rows.assign(vas=None), rows.assign(vas=rows["vas"].astype(object).fillna("None"))])
        write(
            log.sort_index(kind="stable").assign(participant=name, psychopyVersion="2024.1"),
            folder / f"{name}.csv",
        )


def jspsych(frame, folder):
    for name, rows in each_person(frame):
        screens = [{"trial_type": "html-button-response", "stimulus": "<p>Hello</p>", "response": 0}]
        for trial in rows.itertuples():
            answer = json.dumps({"Q0": None if pd.isna(trial.vas) else trial.vas})
            screens += [
                {"trial_type": "html-keyboard-response", "stimulus": "+"},
                {"trial_type": "html-keyboard-response", "stimulus": "Heat", "temp": trial.temp},
                {"trial_type": "survey-likert", "response": answer},
            ]
        screens.append({"trial_type": "survey-text", "response": '{"Q0":"33"}'})
        log = pd.DataFrame(screens).rename_axis("trial_index").reset_index()
        write(log.assign(time_elapsed=log.index * 900, subject=name), folder / f"{name}.csv")


LAYOUTS = {
    **{
        save.__name__: save
        for save in (
            *(long_table, interleaved_conditions, phases, timestamps, practice_rows, wide_table),
            row_for_each_question,
            psychopy_with_a_row_for_the_heat,
            *(file_for_each, folder_for_each, sheet_for_each, mat_cells, mat_matrices, psychopy, jspsych),
        )
    },
    "bids, a row a trial": bids(lambda t: [{"trial_type": f"t{t.temp}", "temp": t.temp, "vas": t.vas}]),
    "bids, no trial_type": bids(lambda t: [{"temp": t.temp}, {"vas": t.vas}]),
    "bids, values repeated": bids(
        lambda t: [
            {"trial_type": "ready"},
            {"trial_type": "heat", "temp": t.temp, "vas": t.vas},
            {"trial_type": "rating", "temp": t.temp, "vas": t.vas},
        ]
    ),
    "bids, events named by level": bids(
        lambda t: [
            {"trial_type": "cue_high" if t.temp > 45 else "cue_low"},
            {"trial_type": "expect", "rating": t.temp % 10 + 40.5},
            {"trial_type": "hot" if t.temp > 46 else "warm", "temp": t.temp},
            {"trial_type": "fixation"},
            {"trial_type": "report", "rating": t.vas},
        ]
    ),
}


def assert_is_the_study(trials, expected):
    table = trials.table
    assert table["participant"].str.removeprefix("sub-").tolist() == expected["subject"].tolist()
    np.testing.assert_array_equal(table[["stimulus", "rating"]], expected[["temp", "vas"]])
    assert "afresh" not in trials.restarts()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read(layout, tmp_path, follow):
    LAYOUTS[layout](study(0), tmp_path)
    assert_is_the_study(follow(tmp_path), study(0))


@settings(max_examples=25)
@given(
    st.sampled_from(list(LAYOUTS)),
    st.integers(0, 1000),
    st.sampled_from([np.nan, -99, 999]),
    st.sets(st.integers(0, len(PEOPLE) * TRIALS - 1), max_size=3),
    st.booleans(),
)
def test_flaws_give_the_same_trials_or_a_refusal(follow, layout, seed, code, unanswered, slip):
    expected = study(seed)
    saved = expected.copy()
    expected.loc[list(unanswered), "vas"], saved.loc[list(unanswered), "vas"] = np.nan, code
    if slip:
        saved.loc[seed % len(saved), "temp"] *= 10
    with tempfile.TemporaryDirectory() as folder:
        LAYOUTS[layout](saved, Path(folder))
        if slip:
            with pytest.raises(InputError, match="far from the other values"):
                follow(folder)
        else:
            assert_is_the_study(follow(folder), expected)
