"""Pain that fell is reported to have fallen, whatever the visits are called."""

import json

import pandas as pd
import pytest
from studies_for_tests import PLAIN, learners

import painfit
from painfit import InputError

QUICK = {"chains": 2, "warmup": 60, "draws": 60, "progress": False, "report": False}
# The first visit, which sorts last, and what must be said for its place to be known.
VISITS = [("pre-op", "post-op", {}), ("28/01/2024", "15/02/2024", {}), ("z", "a", {"visits": "z,a"})]


def falling(first, second, people):
    """Ratings fall by 25. The later visit comes first in the table."""
    earlier, later = learners(people, 20, seed=1), learners(people, 20, seed=2)
    level = earlier["participant"].astype(int)
    later = later.assign(session=second, rating=(later["rating"] + level - 15).clip(0, 100))
    earlier = earlier.assign(session=first, rating=(earlier["rating"] + level + 10).clip(0, 100))
    return pd.concat([later, earlier], ignore_index=True)


def ready_scores(first, second):
    pain = [31, 38, 30, 45, 36, 60, 66, 58, 71, 67]
    return pd.DataFrame(
        {"participant": list("abcde") * 2, "session": [second] * 5 + [first] * 5, "pain": pain}
    )


@pytest.fixture(scope="module")
def norms():
    """Block offsets would learn from these people that a fall of 25 is only noise."""
    return painfit.fit(falling("1", "2", 6), models="Random", compare=False, **PLAIN, **QUICK)


@pytest.mark.parametrize(("first", "second", "options"), VISITS)
def test_a_scored_change_runs_forward_and_names_both_visits(norms, first, second, options, tmp_path):
    painfit.score(falling(first, second, 1), norms, tmp_path, report=False, progress=False, **options)
    results = painfit.load(tmp_path)
    row = results.change.query("parameter == 'constant_rating'").iloc[0]
    assert (row["from_session"], row["session"]) == (first, second) and row["change"] < -10
    (page,) = results.report.pages.values()
    assert f"from visit {first} to {second}" in page and "Constant rating fell by" in page
    assert page.index(f"visit {first}") < page.index(f"visit {second}")
    assert "Beliefs start afresh in each session" in results.report.methods


def test_an_unclear_order_is_asked_for_only_where_it_matters(norms):
    table = falling("z", "a", 5)
    for call in (
        lambda: painfit.score(table, norms),
        lambda: painfit.reliability(table, models="Random"),
        lambda: painfit.reliability(ready_scores("z", "a"), scores="pain"),
    ):
        with pytest.raises(InputError, match="--visits"):
            call()
    once = table[(table["session"] == "z") == (table["participant"] == "000")]
    assert painfit.score(once, norms, progress=False).report.pages


def test_reliability_takes_the_order_of_ordered_categories(tmp_path):
    table = falling("z", "a", 5)
    table["session"] = pd.Categorical(table["session"], ["z", "a"], ordered=True)
    painfit.reliability(table, tmp_path, models="Random", **PLAIN, **QUICK)
    results = painfit.load(tmp_path)
    assert "the constant rating fell (visit a minus z" in results.report.html
    assert list(results.visits["session"]) == ["z", "a"] and "visits z and a" in results.report.html
    assert "Beliefs start afresh in each session" in results.report.methods


@pytest.mark.parametrize(("first", "second", "options"), VISITS)
def test_ready_scores_are_compared_in_time_order(first, second, options):
    row = painfit.reliability(ready_scores(first, second), scores="pain", **options).bland_altman.iloc[0]
    assert (row["contrast"], row["mean_difference"]) == (f"{first} minus {second}", pytest.approx(28.4))


def test_a_format_1_folder_keeps_the_order_that_its_tables_have(tmp_path):
    painfit.reliability(ready_scores("v2", "v10"), tmp_path, scores="pain", report=False)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["visit_order"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert "visits v2 and v10" in painfit.load(tmp_path).report.html
