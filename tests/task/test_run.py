import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import painfit
from painfit.cli import app
from painfit.task.settings import load_settings

STUDIES = {
    "cue": ("cue-trait", {"stimulus_variance": (40, 900), "cue_variance": (40, 900), "trait_mean": (25, 75)}),
    "sequence": (
        "eRL",
        {"learning_rate": (0.15, 0.9), "expectation_weight": (0.1, 0.7), "response_noise": (1, 5)},
    ),
}


@pytest.mark.parametrize("task", STUDIES)
def test_parameters_come_back_through_run_and_fit(tmp_path, task):
    model, ranges = STUDIES[task]
    rng = np.random.default_rng(1)
    truth = pd.DataFrame(
        {name: rng.permutation(np.geomspace(*ends, 12)) for name, ends in ranges.items()},
        index=[f"{number:03d}" for number in range(1, 13)],
    )
    # Known, because an error in it would shift everyone's noise together and make 12 checks into one.
    known = {"confidence_scale": 2.0} if task == "sequence" else {}
    for participant, own in truth.iterrows():
        stated = {"simulate": True, "model": model, "parameters": dict(own) | known}
        for session in range(1, 4 if task == "cue" else 2):  # one cued visit has only 80 trials
            painfit.run(task, participant, tmp_path, session=session, **stated)
    fitted = painfit.fit(tmp_path, models=[model], fix=known, report=False, compare=False).participants
    for name in ranges:
        estimates = fitted[fitted.parameter == name].set_index("participant").loc[truth.index]
        assert np.corrcoef(np.log(estimates["mean"]), np.log(truth[name]))[0, 1] > 0.75, name
        assert truth[name].between(estimates.hdi_low, estimates.hdi_high).sum() >= 9, name


def test_the_simulated_participant_anchors_and_carries_errors_over(tmp_path):
    def lag_one(name, **stated):
        stated = {
            "habituation": 0,
            "block_offset": 0.02,
            "confidence_scale": 100,
            "tail_degrees": 200,
        } | stated
        table = painfit.run("sequence", name, tmp_path, simulate=True, model="Random", parameters=stated)
        return table["rating"].autocorr()

    assert abs(lag_one("1", anchoring=0, carry_over=0)) < 0.2
    assert lag_one("2", anchoring=0.7, carry_over=0) == pytest.approx(0.7, abs=0.15)
    assert lag_one("3", anchoring=0, carry_over=0.9, error_persistence=0.8) == pytest.approx(0.72, abs=0.15)


@pytest.mark.parametrize(("task", "count"), [("cue", 80), ("sequence", 320)])
def test_the_command_records_the_designed_schedule_where_painfit_reads_it(tmp_path, task, count):
    for session in "12":
        arguments = [
            "run",
            task,
            "--simulate",
            "--participant",
            "007",
            "--session",
            session,
            "--out",
            str(tmp_path),
        ]
        assert CliRunner().invoke(app, arguments).exit_code == 0
    assert (tmp_path / f"sub-007/ses-2/beh/sub-007_ses-2_task-{task}_beh.tsv").exists()
    trials = painfit.check(tmp_path)
    planned = painfit.design(task, 7, sessions=2).query("participant == '007'")
    order = [column for column in ("session", "block", "trial") if column in planned]
    assert trials.task == task
    assert trials.table.rating.notna().sum() == 2 * count
    assert trials.table.sort_values(order).stimulus.tolist() == planned.stimulus.tolist()


def test_the_cue_task_keeps_the_papers_timings_and_marks_each_event(tmp_path):
    events = []
    trials = painfit.run("cue", "1", tmp_path, simulate=True, markers=lambda *event: events.append(event))
    assert np.allclose(trials.choice_planned - trials.fixation_onset, 0.25)
    assert np.allclose(trials.stimulus_planned - trials.cards_onset, 2)
    assert np.allclose(trials.scale_planned - trials.stimulus_onset, 0.502)
    pause = trials.fixation_planned.shift(-1) - trials.scale_onset - trials.response_time
    assert np.allclose(pause[:19], trials.interval[:19])
    assert [name for name, _ in events].count("practice_choice") == 6
    assert [name for name, row in events if row.get("trial") == 1] == [
        *("fixation", "choice", "choice_response", "cards", "stimulus", "scale", "scale_response")
    ]


def test_simulating_needs_no_psychopy(tmp_path):
    script = "import sys, painfit; painfit.run('cue', '1', '.', simulate=True); "
    script += "sys.exit('psychopy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_the_written_configuration_is_the_default_one_and_replaces_nothing(tmp_path):
    arguments = ["run", "cue", "--write-config", str(tmp_path / "lab.toml")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert load_settings(tmp_path / "lab.toml") == load_settings()
    assert "Cannot write" in str(CliRunner().invoke(app, arguments).exception)


def test_a_translation_changes_only_what_it_names(tmp_path):
    (tmp_path / "de.toml").write_text('[cue.text]\nrest = "Päuschen {0}"', encoding="utf-8")
    expected = load_settings()
    expected["cue"]["text"]["rest"] = "Päuschen {0}"
    assert load_settings(tmp_path / "de.toml") == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[cue]\nfixaton = 1", "cue.fixaton is not a setting"),
        ("[cue]\nfixation = '1'", "must be a number"),
        ("[cue]\nramp_step = 0", "above 0"),
        ("[sequence]\nstimulus_duration = inf", "above 0"),
        ("[sequence]\nperception_colour = 'bleu'", "a colour such as"),
        ("[cue.text]\nrating_labels = ['a']", "2 entries"),
        ("[keys]\nabort = 'space'", "same key"),
        ("fixation: 1", "TOML"),
    ],
)
def test_a_bad_configuration_is_refused(tmp_path, text, reason):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(painfit.InputError, match=reason):
        load_settings(tmp_path / "lab.toml")


def changed(column, value):
    schedule = painfit.design("sequence", 1)
    schedule.loc[3, column] = value
    return schedule


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"participant": "../1"}, "only the letters"),
        ({"schedule": changed("stimulus", 14)}, "row 5, column stimulus: 14 must be a level from 1 to 13"),
        ({"schedule": changed("trial", 1)}, "used once"),
        ({"schedule": changed("trial", 4), "participant": "1"}, "007 is not 7"),
        ({"schedule": painfit.design("cue", 1)}, "no column block, response_type"),
        ({"device": "tsa2", "address": "bench", "ceiling": 50}, "Give simulated, operator"),
        ({"device": "pathlib:Path", "address": "bench", "ceiling": 50}, "must be a subclass"),
        ({"address": "bench"}, "device is simulated"),
        ({"markers": "no_such_module:send"}, "cannot be imported"),
        ({"parameters": {"learning_rte": 0.5}}, "learning_rte"),
    ],
)
def test_bad_options_are_refused_before_anything_is_recorded(tmp_path, options, reason):
    with pytest.raises(painfit.InputError, match=reason):
        painfit.run("sequence", out=tmp_path, simulate=True, **{"participant": "001", **options})
    assert not list(tmp_path.iterdir())


def test_a_bench_check_cannot_pass_without_a_device():
    assert "real device" in str(CliRunner().invoke(app, ["run", "sequence", "--bench-check"]).exception)
