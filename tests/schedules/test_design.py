import pandas as pd
import pytest
from typer.testing import CliRunner

import painfit
from painfit.cli import app
from painfit.report.planning.design_figures import design_figure


@pytest.mark.parametrize(
    ("task", "options", "rows"),
    [
        ("cue", "--targets 4-4,7-3 --repeats 2 --intervals 1,2", 6),
        ("sequence", "--conditions HVHS,LVLS --trials 30 --chunk-lengths 8 12", 60),
        ("learned-cue", "--blocks 3", 72),
    ],
)
def test_the_command_writes_a_table_that_painfit_reads(tmp_path, task, options, rows):
    out = tmp_path / "study.csv"
    result = CliRunner().invoke(
        app, ["design", task, "--participants", "2", "--out", str(out), *options.split()]
    )
    assert result.exit_code == 0, result.output
    trials = painfit.check(out, need_ratings=False)
    assert trials.task == task
    assert trials.table.groupby("participant", observed=True).size().to_dict() == {"001": rows, "002": rows}
    assert "participant 001" in out.with_suffix(".svg").read_text()


def test_the_figure_shows_the_first_visit():
    schedule = painfit.design("sequence", 2, sessions=2)
    panels = design_figure("sequence", schedule).axes
    drawn = sorted(tuple(point) for line in panels[1].lines[2:] for point in line.get_xydata())
    block = schedule.query("participant == '001' and session == 1 and block == 2")
    assert len(panels) == 4
    assert drawn == list(zip(block.trial, block.stimulus, strict=True))


def test_a_schedule_is_never_replaced_by_another(tmp_path):
    out = tmp_path / "study.csv"
    first = painfit.design("cue", 2, seed=1, out=out, plot=False)
    painfit.design("cue", 2, seed=1, out=out, plot=False)
    with pytest.raises(painfit.InputError, match="something different"):
        painfit.design("cue", 2, seed=2, out=out, plot=False)
    assert pd.read_csv(out).stimulus.tolist() == first.stimulus.tolist()


@pytest.mark.parametrize(
    ("task", "options", "reason"),
    [
        ("cue", {"participants": 0}, "at least 1"),
        ("cue", {"participants": 10**12}, "the limit is"),
        ("cue", {"participants": ["a", "a"]}, "listed twice"),
        ("cue", {"seed": -1}, "seed must be"),
        ("cue", {"targets": [(7, 7)]}, "no lure"),
        ("cue", {"targets": [(2, 5)]}, "from 3 to 7"),
        ("cue", {"intervals": [-1]}, "0 s or longer"),
        ("cue", {"trials": 40}, "no option trials"),
        ("sequence", {"trials": 10**10}, "the limit is"),
        ("sequence", {"min_step": 5}, "no neighbour"),
        ("sequence", {"jitter": 15}, "chunk length must be"),
        ("sequence", {"noise_sds": (float("nan"), 1)}, "two SDs"),
        ("sequence", {"conditions": ["HV"]}, "must be some of"),
        ("learned-cue", {"trials": 3}, "at least 8"),
        ("stroop", {}, "must be one of"),
    ],
)
def test_an_impossible_design_is_refused_with_the_reason(task, options, reason):
    with pytest.raises(painfit.InputError, match=reason):
        painfit.design(task, **{"participants": 2, **options})
