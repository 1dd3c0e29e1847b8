import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from task.rig import NO_WAITING, SUBPROCESS_ENVIRONMENT

import painfit

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec("psychopy"), reason="needs PsychoPy: painfit[task]"),
    pytest.mark.skipif(
        not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
    ),
]
DESIGNS = {
    "cue": {"repeats": 2, "targets": [(4, 7)], "intervals": [0]},
    "sequence": {"trials": 2, "conditions": ["HVHS", "LVLS"]},
}
CONFIG = NO_WAITING.replace("[sequence]", "practice_trials = 2\nbreak_every = 2\n[sequence]\nramp_start = 44")


@pytest.fixture(scope="module")
def screen():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def drive(task, folder, screen, *options, abort_on="no screen", config=CONFIG):
    painfit.design(task, 1, out=folder / "schedule.csv", plot=False, **DESIGNS[task])
    (folder / "lab.toml").write_text(config)
    usual = ["--participant", "001", "--out", "data", "--schedule", "schedule.csv", "--config", "lab.toml"]
    result = subprocess.run(
        [
            sys.executable,
            Path(__file__).with_name("drive_window.py"),
            folder,
            abort_on,
            "run",
            task,
            *usual,
            *options,
        ],
        cwd=folder,
        env=SUBPROCESS_ENVIRONMENT | {"DISPLAY": screen, "HOME": str(folder)},
        input="yes\n",
        capture_output=True,
        text=True,
        timeout=180,
    )
    recordings = list(folder.glob("data/**/*_beh.tsv"))
    assert recordings, result.stderr
    return result, pd.read_csv(recordings[0], sep="\t")


def clicked(folder):
    return pd.DataFrame(json.loads((folder / "answers.json").read_text()))


def test_cue_ratings_are_where_the_mouse_clicked(tmp_path, screen):
    result, trials = drive(
        "cue", tmp_path, screen, "--device", "operator", "--address", "box", "--ceiling", "10"
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("DELIVER NOW") == 4 + len(trials)  # four were for calibration
    assert np.allclose(trials.rating, clicked(tmp_path).rating, atol=0.5)
    assert np.allclose(trials.cursor_start, clicked(tmp_path).cursor_start, atol=1)
    assert trials.chose_target.tolist() == [1] * 4
    assert dict(zip(trials.stimulus, trials.intensity, strict=True)) == {40: 1.87, 70: 3.75}


def test_sequence_ratings_and_confidence_are_where_the_mouse_clicked(tmp_path, screen):
    result, trials = drive("sequence", tmp_path, screen)
    assert result.returncode == 0, result.stderr
    expected = clicked(tmp_path).iloc[2:]  # the first two are practice
    assert np.allclose(trials.rating, expected.rating, atol=0.5)
    assert np.allclose(trials.confidence, expected.confidence, atol=0.005)
    assert (trials.intensity == 44 + (trials.stimulus - 7) / 2).all()


def test_the_abort_key_ends_a_long_break_and_stops_the_device(tmp_path, screen):
    device = ["--device", "task.rig:Witness", "--address", "device.txt", "--ceiling", "50"]
    config = CONFIG.replace("mid_block_break = 0.001", "mid_block_break = 600")
    result, trials = drive("sequence", tmp_path, screen, *device, abort_on="Please rest", config=config)
    assert result.returncode == 4 and "abort key" in result.stderr
    assert len(trials) == 1
    assert (tmp_path / "device.txt").read_text().split()[-2:] == [str(trials.intensity[0]), "stop"]


KEYS_AS_REPORTED = """
import pytest
from psychopy import event
from pyglet.window import key
from painfit import InputError
from painfit.task.window import KEY_NAMES, Window

with pytest.raises(InputError, match="keys.abort is 'enter'"):
    Window({"keys": {"abort": "enter"}})

for name in dir(key):
    if name == name.upper() and not name.startswith(("MOD_", "MOTION_")):
        event._onPygletKey(getattr(key, name), 0)
assert set(event.getKeys()) == KEY_NAMES
"""


def test_the_accepted_key_names_are_those_that_psychopy_reports(tmp_path, screen):
    environment = SUBPROCESS_ENVIRONMENT | {"DISPLAY": screen, "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", KEYS_AS_REPORTED], env=environment, check=True)
