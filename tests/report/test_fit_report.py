import copy
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from studies_for_tests import PLAIN, awkward_study, learners, with_habits

import painfit
from painfit.api.results import Analysis
from painfit.report.references import REFERENCES
from painfit.report.trust import verdict
from painfit.studies.storage.columns import RESULT_COLUMNS

QUICK = {"chains": 2, "warmup": 60, "draws": 60, "progress": False}
NAMES = ["<script>alert(1)</script>", "=1+1", "$x_$", "../a", "_x", "患者", "007"]
LEVELS = ["_first/../$a_$", "<i>条件"]


def words(results):
    """The text of the page, after checking what holds for every report."""
    own = {
        name for key, table in results.tables.items() if key not in ("data", "exclusions") for name in table
    }
    assert own - set(results.data) <= RESULT_COLUMNS  # or --by could collide with it
    report = results.report
    text = html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", report.html, flags=re.S))
    text = " ".join(text.split())
    assert not re.search(
        r"\b(nan|inf|None)\b", text + " ".join(" ".join(figure_text(svg)) for svg in report.figures.values())
    )
    assert not re.search(r'(src|href)="(?!data:|#)', report.html)
    methods, _, listed = text.rpartition(" References ")
    for name, year in re.findall(r"([A-Z][\w-]+)(?: et al\.| and [A-Z]\w+)? \(?(20\d\d)\b", methods):
        assert any(work.startswith(name) and year in work and work in listed for work in REFERENCES.values())
    return text


def figure_text(svg):
    return [node.text or "" for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def edited(results, **tables):
    return Analysis(copy.deepcopy(results.manifest), results.tables | tables)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report") / "results"


@pytest.fixture(scope="module")
def study(folder):
    blocks = [learners(len(NAMES), 50, seed).assign(condition=level) for seed, level in enumerate(LEVELS)]
    table = pd.concat(blocks, ignore_index=True)
    table["participant"] = [NAMES[int(person)] for person in table["participant"]]
    table.loc[(table["participant"] == "007") & (table["response_type"] == "perception"), "rating"] = np.nan
    return painfit.fit(table, folder, models="RL,eRL,Random", by="condition", progress=False)


def test_the_findings_come_first_and_quote_the_tables(study):
    text = words(study)
    findings = text[text.index("Which model") : text.index("All 6 fits converged")]
    assert "In every condition, the eRL model predicts the ratings best, ahead of all others" in findings
    for row in study.group.query(
        "model == 'eRL' and parameter == 'learning_rate' and statistic == 'median'"
    ).itertuples():
        assert (
            f"{row.mean:.2f} [{row.hdi_low:.2f}, {row.hdi_high:.2f}] in condition {row.condition}" in findings
        )
    assert "007 rated fewer than two stimulus levels" in text
    assert "The table has no confidence ratings." in text
    assert "did not converge" not in text


def test_names_stay_text_in_page_figures_and_files(study, folder):
    assert "<script" not in study.report.html and "<i>" not in study.report.html
    people = next(svg for name, svg in study.report.figures.items() if name.startswith("people"))
    assert set(NAMES) <= set(figure_text(people))
    assert {f"condition {level}" for level in LEVELS} <= set(figure_text(study.report.figures["parameters"]))
    assert [path.name for path in folder.parent.iterdir()] == ["results"]
    files = [path.name for path in (folder / "figures").iterdir()]
    assert len(files) == study.report.html.count("<img") and all(
        re.fullmatch(r"[\w+-]+\.svg", f, re.A) for f in files
    )


def test_a_loaded_folder_gives_the_same_report_in_a_notebook(study, folder):
    loaded = painfit.load(folder)
    assert words(loaded) == words(study)
    assert (folder / "report.html").read_text(encoding="utf-8") == study.report.html
    assert loaded._repr_html_().startswith("<iframe") and "Which model" in loaded._repr_html_()


def test_levels_that_look_like_numbers_survive_saving(tmp_path):
    table = learners(6, 12).assign(dose=lambda t: np.where(t["participant"] < "003", 0.5, 10.0))
    results = painfit.fit(
        table, tmp_path, models="eRL", by="dose", compare=False, report=False, **PLAIN, **QUICK
    )
    assert "in dose 10." in words(results) == words(painfit.load(tmp_path))


def test_troubles_are_named(study):
    diagnostics = study.diagnostics.assign(
        converged=lambda d: (d["model"] != "eRL") | (d["condition"] != LEVELS[0])
    )
    modes = pd.DataFrame(
        [[LEVELS[1], "eRL", "_x", "learning_rate", 0.1, 0.9, 0.25]], columns=study.modes.columns
    )
    comparison = study.comparison.assign(
        tied=lambda c: c["model"] == "RL", preferred=lambda c: c["model"] == "RL", high_pareto_k=1
    )
    text = words(edited(study, diagnostics=diagnostics, modes=modes, comparison=comparison))
    assert text.index(f"Not converged: eRL (condition {LEVELS[0]}).") < text.index("Which model")
    assert "1 of 6 fits did not converge" in text and "NOT CONVERGED" in text
    assert "participant _x have two" in text and "near 0.1 (probability 75%) or near 0.9" in text
    assert "Prefer RL, which is simpler" in text and "In every leading model" not in text
    assert "Pareto k is too high in 6 cases" in text


@pytest.mark.parametrize(
    ("outcome", "failing", "doubt"),
    [
        ("rating", 0, ""),
        ("rating", 3, ""),  # as chance would have it
        ("rating", 24, "misses the SD (60% of people)"),
        ("expectation", 24, "misses the SD of expectation ratings (60% of people)"),
    ],
)
def test_the_verdict_is_not_green_when_a_check_fails_for_many_people(study, outcome, failing, doubt):
    labels = [["eRL"], range(40), ["rating", "expectation"], ["mean", "sd"]]
    checks = pd.MultiIndex.from_product(labels, names=["model", "participant", "outcome", "statistic"])
    checks = checks.to_frame(index=False)
    fails = (checks["outcome"] == outcome) & (checks["statistic"] == "sd") & (checks["participant"] < failing)
    tables = {"checks": checks.assign(p=np.where(fails, 0.01, 0.5))}
    (notice,) = verdict(edited(study, diagnostics=study.diagnostics.assign(converged=True), **tables), "eRL")
    assert notice.good == notice.text.startswith("Yes") == (not doubt) and doubt in notice.text


def test_a_report_doubts_a_model_that_misses_what_people_do():
    table = with_habits(learners(8, 60, noise=0), carry_over=0.9, noise=12)
    text = words(painfit.fit(table, models="Random", compare=False, progress=False, **PLAIN))
    assert "Only with care. The model often misses" in text and "correlation with the previous rating" in text
    assert "reproduces people's ratings" not in text


def test_a_large_study_is_capped_and_says_so():
    results = painfit.fit(learners(270, 8), models="RL,eRL", compare=False, **PLAIN, **QUICK)
    text = words(results)
    assert "The first 40 of 270 people" in text and "The models were not compared" in text
    assert "cross-validation" not in text and "2 chains with 60 warm-up iterations" in text
    assert "039" in figure_text(results.report.figures["people"]) and "040" not in figure_text(
        results.report.figures["people"]
    )


def test_effects_with_several_cells_a_person():
    blocks = [
        learners(6, 40, seed, weight).assign(condition=c)
        for seed, (c, weight) in enumerate([("a", 0.1), ("b", 0.7)])
    ]
    results = painfit.fit(
        pd.concat(blocks),
        models="eRL",
        effects="condition",
        compare=False,
        **QUICK | {"warmup": 150, "draws": 400},
    )
    text = words(results)
    assert re.search(r"Condition b minus a: a clear difference in [^:]*expectation weight 0\.[4-7]", text)
    assert "their own values in each condition" in text and "one set of parameters" not in text
    assert "condition b minus a" in figure_text(results.report.figures["effects"])


def test_one_person_with_a_model_of_their_own():
    def step(state, p, trial):
        return painfit.Step(p.share * trial.stimulus)

    model = painfit.Model("<b>mine", (painfit.Parameter("share"),), step)
    text = words(painfit.fit(learners(1), models=model, **QUICK))
    assert "Only <b>mine was fitted" in text and "For this one participant" in text
    assert "hierarchical" not in text


@pytest.mark.parametrize(
    ("task", "options", "phrases", "figures"),
    [
        (
            "sequence",
            {"models": "eRL,RL", "method": "published"},
            ["really a lower bound"],
            ["confidence", "rmse"],
        ),
        (
            "cue",
            {"models": "cue-trait"},
            ["The published phenotypes", "Do not mix"],
            ["weights", "weight_effects"],
        ),
        (
            "cue",
            {"models": "stimulus,cue-trait", "method": "published"},
            ["that ranking misleads"],
            ["densities"],
        ),
        (
            "learned-cue",
            {"models": "learned-RL"},
            ["Jepma", "Expectation ratings were fitted"],
            ["expectations"],
        ),
    ],
)
def test_each_kind_of_study_has_its_own_sections(task, options, phrases, figures):
    results = painfit.fit(awkward_study(task, people=4), **options, **QUICK)
    text = words(results)
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert set(figures) <= set(results.report.figures)
    assert ("Flaws of the published method" in text) == ("method" in options)
