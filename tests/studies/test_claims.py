"""A mechanism is claimed when people have it, and not when something else only looks like it."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from studies_for_tests import PLAIN, cue_learners, learners, with_habits

import painfit
from painfit import InputError, Model, Parameter, Step
from painfit.modelling.sequence import ERL

QUICK = {"chains": 2, "warmup": 150, "draws": 400, "progress": False, "report": False}
SENTENCE = "expectation shapes perception"


def supported(results):
    return results.claims.set_index("claim")["supported"].to_dict()


def asserted(results):
    """Whether the findings have the sentence, other than to deny it or as what a model assumes."""
    text = html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", results.report.html, flags=re.S))
    findings = text[text.index("What the data support") : text.rindex("Can the fits be trusted?")]
    assert SENTENCE in findings
    return SENTENCE in re.sub(
        rf"\(it assumes: [^)]*\)|(Not shown:|did not show) that {SENTENCE}", "", findings
    )


def test_anchoring_does_not_pass_for_expectation():
    table = with_habits(learners(8, 60, weight=0, noise=0), anchoring=0.3)
    results = painfit.fit(table, models="eRL", **QUICK)
    assert supported(results) == {"expectation": False, "learning": True}
    assert results.claims["control"].tolist() == ["RL", "eRL without learning"]
    assert not asserted(results)
    anchoring = results.group.query("parameter == 'anchoring' and statistic == 'median'")
    assert anchoring["mean"].item() == pytest.approx(0.3, abs=0.08)
    assert supported(painfit.fit(table, models="eRL", **PLAIN, **QUICK))["expectation"]  # the trap is real


def test_a_true_effect_is_claimed_beside_anchoring_and_carry_over():
    table = with_habits(learners(8, 60, weight=0.6, noise=0), anchoring=0.1, carry_over=0.5, noise=3)
    results = painfit.fit(table, models="RL,eRL", **QUICK)
    assert supported(results)["expectation"] and asserted(results)
    claim, behind = results.claims.iloc[0], results.comparison.set_index("model").loc["RL"]
    assert (claim["elpd_diff"], claim["se_diff"]) == pytest.approx((-behind["elpd_diff"], behind["se_diff"]))


def test_learning_the_cues_does_not_pass_for_an_effect_on_pain():
    results = painfit.fit(cue_learners(), models="learned-RL", **QUICK)
    assert supported(results) == {"expectation": False, "learning": True}
    assert results.claims["control"][0] == "learned-only" and not asserted(results)
    assert set(results.checks["outcome"]) == {"rating", "expectation"}


@pytest.mark.parametrize(
    ("confirming", "conflicting", "share"),
    [(0.6, 0.1, None), (0.1, 0.6, None), (0.1, 0.6, "confirming_rate,conflicting_rate")],
)
def test_a_confirmation_bias_is_claimed_only_in_its_own_direction(confirming, conflicting, share):
    table = cue_learners(16, 0.3, confirming, conflicting)
    results = painfit.fit(table, models="learned-confirmation", share=share, **PLAIN, **QUICK)
    row = results.claims.set_index("claim").loc["confirmation"]
    assert row["elpd_diff"] > 4 * row["se_diff"]  # two rates predict better either way
    assert row["supported"] == (confirming > conflicting)
    assert supported(results)["expectation"]


def test_a_users_controls_are_models_or_values():
    def step(state, p, trial):
        return Step(50 + p.gain * (trial.stimulus - 50) + p.tilt * (trial.trial - 20))

    gain, tilt = Parameter("gain", (0, 2)), Parameter("tilt", (-2, 2), (-0.5, 0.5))
    flat = Model("flat", [tilt], lambda state, p, trial: Step(50 + p.tilt * (trial.trial - 20)))
    model = Model("mine", [gain, tilt], step, controls={"sensing": flat, "tiring": {"tilt": 0}})
    table = learners(6, 40, weight=0).eval("stimulus = 15 + 5 * stimulus").assign(response_type="perception")
    table["rating"] = np.random.default_rng(0).normal(table["stimulus"], 5)
    results = painfit.fit(table, models=model, scaling="none", **PLAIN, **QUICK)
    assert supported(results) == {"sensing": True, "tiring": False}
    assert results.claims["control"].tolist() == ["flat", "mine without tiring"]
    assert "Supported: “sensing”" in results.report.html and "Not shown: that “tiring”" in results.report.html
    for control, cause in (({"tlit": 0}, "holds 'tlit'"), (replace(flat, task="cue"), "another task")):
        with pytest.raises(InputError, match=cause):
            replace(model, controls={"tiring": control})


def test_a_mechanism_that_is_held_off_is_not_tested():
    results = painfit.fit(learners(4, 20), models="eRL", fix={"learning_rate": 0}, **PLAIN, **QUICK)
    assert list(supported(results)) == ["expectation"]


def test_two_copies_of_a_model_share_their_stacking_weight():
    copies = [replace(ERL, name=name, controls={}) for name in ("one", "two")]
    results = painfit.fit(learners(6, 40), models=[*copies, "Random"], **QUICK)
    for table in (results.comparison, results.comparison_new_participant):
        weights = table.set_index("model")["stacking_weight"]
        assert weights["one"] == weights["two"] > 0.4


def test_a_control_with_nothing_left_to_vary_does_not_lose_the_fit():
    held = {"initial_expectation": 50, "learning_rate": 0.4, "stimulus_level": 50, "stimulus_gain": 14}
    short = {"chains": 2, "warmup": 50, "draws": 50, "report": False, "progress": False}
    results = painfit.fit(learners(), models="eRL", fix=held, share=["response_noise"], **short, **PLAIN)
    assert list(results.claims["claim"]) == ["learning"]  # RL would have no parameter of a person's own
