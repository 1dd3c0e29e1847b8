"""The opening of the report: what was found, in plain words."""

from collections import defaultdict
from collections.abc import Callable

import pandas as pd

from painfit.analysis.comparison import CLEAR_SIGMAS
from painfit.data.trials import counted
from painfit.modelling.terms import REMOVABLE
from painfit.report.fitting.claims import claim_parts, unsupported_note
from painfit.report.fitting.parameters import excludes_zero, named_effects
from painfit.report.fitting.view import View
from painfit.report.fitting.weights import varying_weight_note
from painfit.report.parts import Bullets, Heading, Notice, Part, Section
from painfit.report.trust import unconverged_notice
from painfit.report.words import estimates, joined, sentence, shown, spoken
from painfit.studies.storage.records import habits

MOST_STATEMENTS = 6
_FLAWS = {
    "sequence": [
        "Its cross-validation leaves out a whole person but keeps that person's parameters. Nearly every "
        "Pareto k is then above 0.7, so the ranking is unreliable.",
        "Its priors ignore the rating scale, so an initial expectation can fall outside it. Outside rates "
        "and weights, its “group mean” mu is really a lower bound.",
        "Multiplying sensory noise, stochasticity, volatility and initial uncertainty by one number changes "
        "no prediction. The data fix only their ratios; their sizes come from the prior.",
        "The stimulus is scaled on the same ratings that are then modelled, and as if expectation played no "
        "part in them.",
    ],
    "cue": [
        "Its likelihood multiplies one density for each source (stimulus, cue, trait) without normalising, "
        "so each added source counts every rating again and the score falls whatever the data.",
        "Each source is estimated on its own. The stimulus variance is about the mean squared gap between "
        "rating and stimulus, and the trait is about the mean and variance of the ratings. These describe a "
        "person, but are not the weights of an observer who combines the sources.",
        "Each person and visit is fitted alone, so estimates are noisier than pooled ones.",
    ],
}


def findings_section(view: View) -> Section:
    parts: list[Part] = [*unconverged_notice(view.results)]
    if view.published:
        parts.append(
            Notice(
                "This is the published method, flaws included, so that results can be set beside the "
                "literature. To draw conclusions, run again without --method published."
            )
        )
    else:
        parts += [Heading("What the data support"), *claim_parts(view)]
    parts += [Heading("Which model"), *_which_model(view), Heading("The main parameters"), *_parameters(view)]
    if not view.published:
        parts += [*unsupported_note(view), *_habits(view)]
    if differences := [*_effects(view), *_level_differences(view)]:
        parts += [Heading("Differences"), Bullets(differences)]
    if view.published:
        parts += [Heading("Flaws of the published method"), Bullets(_FLAWS[view.task.name])]
    return Section("Findings", parts)


def _which_model(view: View) -> list[Part]:
    # A description could be read as a finding, and outside the published method those come from the claims.
    about = f" ({view.record['description']})" if view.published and view.record["description"] else ""
    if len(view.models) == 1:
        return [
            f"Only {view.model}{about} was fitted, so this run cannot say whether another kind is better."
        ]
    if not view.has("comparison"):
        return [f"The models were not compared. This report shows the fullest one, {view.model}{about}."]
    ranking = view.table("comparison")
    if view.record["factorised"]:
        first = joined(ranking.loc[ranking["rank"] == 1, "model"].unique())
        return [
            f"The published score puts the {first} model first, but that ranking misleads: every source "
            "added to a model counts each rating once more, so the model with the fewest sources wins "
            "whatever people do. It is no evidence that they ignore cues. This report shows "
            f"{view.model}{about}."
        ]
    statements = _grouped(view, ranking, _ranking)
    if view.has("comparison_new_participant"):
        statements += _new_people(view)
    several = ranking.loc[ranking["preferred"], "model"].nunique() > 1
    why = f", which predicts best over all levels of {view.by} together" if several else ""
    return [Bullets(statements), f"The rest of this report shows {view.model}{about}{why}."]


def _grouped(view: View, ranking: pd.DataFrame, describe: Callable[[pd.DataFrame], str]) -> list[str]:
    """One statement for all the levels in which the outcome is the same."""
    levels = defaultdict(list)
    for level, rows in ranking.groupby("stratum", sort=False):
        levels[describe(rows)].append(level)
    if len(view.all_levels) == 1:
        return list(map(sentence, levels))
    if len(levels) == 1:
        return [f"In every {view.by}, {text}" for text in levels]
    commonest = sorted(levels.items(), key=lambda item: -len(item[1]))[:MOST_STATEMENTS]
    return [f"Where {view.by} is {joined(names, word='or')}, {text}" for text, names in commonest]


def _close(rows: pd.DataFrame) -> pd.Series:
    """The best model, and those that are not clearly worse."""
    return rows["tied"] | (rows["sigma_effect"] < CLEAR_SIGMAS)


def _ranking(rows: pd.DataFrame) -> str:
    best, preferred = rows["model"].iloc[0], rows.loc[rows["preferred"], "model"].iloc[0]
    tied = sorted(rows.loc[rows["tied"], "model"])
    near = sorted(set(rows.loc[_close(rows), "model"]) - {best, *tied})
    text = f"the {best} model predicts the ratings best"
    if not tied and not near:
        return f"{text}, ahead of all others by over two standard errors."
    if tied:
        text += f", but {joined(tied)} {'ties' if len(tied) == 1 else 'tie'} with it. "
        text += f"Prefer {preferred}, which is simpler" if preferred != best else "No tied model is simpler"
    if near:
        text += f". Its lead over {joined(near)} is under two standard errors, so another study might differ"
    return f"{text}."


def _new_people(view: View) -> list[str]:
    def describe(rows: pd.DataFrame) -> str:
        near = sorted(rows.loc[_close(rows), "model"].iloc[1:])
        ties = f", though not clearly better than by {joined(near)}" if near else ""
        return f"a new participant is best predicted by {rows['model'].iloc[0]}{ties}."

    statements = _grouped(view, view.table("comparison_new_participant"), describe)
    return [" ".join(statements)]


def _parameters(view: View) -> list[Part]:
    people, statements = view.people(), []
    group = view.drawn("group", view.model).query("statistic in ('median', 'shared')")
    alone = people.groupby("stratum")["participant"].nunique().max() == 1
    for name in view.main_parameters[:MOST_STATEMENTS]:
        typical, own = group[group["parameter"] == name], people[people["parameter"] == name]
        if len(typical) and (view.pooled or own.empty):
            values = zip(estimates(typical), typical["stratum"], strict=True)
        elif alone:
            values = zip(estimates(own), own["stratum"], strict=True)
        else:
            spans = own.groupby("stratum", sort=False)["mean"].agg(["median", "min", "max"]).map(shown)
            values = zip(
                spans["median"] + " (" + spans["min"] + " to " + spans["max"] + ")", spans.index, strict=True
            )
        text = "; ".join(
            f"{value} in {view.level_name(level)}" if level else value for value, level in values
        )
        judged = typical if len(typical) else own
        leans = (
            " This leans on the prior." if judged.get("prior_sensitive", pd.Series(0)).mean() > 0.5 else ""
        )
        meaning = view.quantities[name]["description"]
        statements.append(f"{sentence(spoken(name))}{f' ({meaning})' if meaning else ''}: {text}.{leans}")
    if view.pooled:
        lead = "For the typical (median) person, with 95% intervals in brackets:"
    elif alone:
        who = "this one participant" if view.n_people == 1 else "each participant"
        lead = f"For {who}, with 95% intervals in brackets:"
    else:
        lead = "People were estimated one by one. These are the median and range of their estimates:"
    return [lead, Bullets(statements), *filter(None, [varying_weight_note(view.record).strip()])]


def _habits(view: View) -> list[str]:
    """The main quantity of each removable term, which has the term's own name."""
    if len(view.levels) > 1 or not view.has("group"):
        return []
    group = view.table("group", view.model).query("statistic in ('median', 'shared')")
    main = {term.parameters[0].name for own in REMOVABLE.values() for term in own} & set(habits(view.record))
    rows = group[group["parameter"].isin(main)]
    found = [
        f"{spoken(name)} {value}" for name, value in zip(rows["parameter"], estimates(rows), strict=True)
    ]
    return [f"All of this allows for the typical person's {joined(found)}."] if found else []


def _effects(view: View) -> list[str]:
    if not view.has("effects"):
        return []
    effects, statements = named_effects(view), []
    effects = effects.assign(text=effects["parameter"].map(spoken) + " " + estimates(effects))
    for contrast, rows in effects.groupby("name", sort=False):
        clear = excludes_zero(rows)
        unclear = rows.loc[~clear & rows["parameter"].isin(view.main_parameters), "text"]
        found = (
            f"a clear difference in {joined(rows.loc[clear, 'text'])}"
            if clear.any()
            else "no clear difference"
        )
        rest = f" The interval includes zero for {joined(unclear)}." if len(unclear) else ""
        statements.append(f"{sentence(str(contrast))}: {found}.{rest}")
    return [*statements[:MOST_STATEMENTS], _chance(effects)]


def _level_differences(view: View) -> list[str]:
    if not view.has("group_differences"):
        return []
    rows = view.table("group_differences")
    clear = rows[excludes_zero(rows)]
    if clear.empty:
        return [f"No parameter of the typical person clearly differs between the levels of {view.by}."]
    found = clear["parameter"].map(spoken) + ", " + clear["contrast"] + ": " + estimates(clear)
    more = f"; and {len(found) - MOST_STATEMENTS} more" if len(found) > MOST_STATEMENTS else ""
    return [f"Levels of {view.by} differ in {'; '.join(found[:MOST_STATEMENTS])}{more}.", _chance(rows)]


def _chance(rows: pd.DataFrame) -> str:
    return (
        f"“Clear” means that the 95% interval excludes zero, as {excludes_zero(rows).sum()} of "
        f"{counted(len(rows), 'interval')} did. Up to one in twenty would by chance."
    )
