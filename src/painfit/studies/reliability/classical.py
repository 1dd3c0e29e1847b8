"""Reliability of one number per person and visit, whether it was given ready or estimated by a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from painfit.analysis import agreement
from painfit.analysis.agreement import MIN_PEOPLE
from painfit.data.chronology import VISIT_RANK, visits_of
from painfit.data.extremes import require_possible
from painfit.data.trials import counted, listed
from painfit.errors import InputError
from painfit.studies.fitting.effects import MAX_CELLS, as_text, levels_of
from painfit.studies.storage.columns import require_free_name
from painfit.studies.storage.results import Results, start_manifest

MAX_SCORES, MAX_SUBGROUPS = 500, 24
LABELS = ["estimator", "model", "parameter"]


def with_visit_order(table: pd.DataFrame, visits: Sequence[str]) -> pd.DataFrame:
    """The table with a `session` that knows its order in time, as `in_order` and `by_visit` need."""
    return table.assign(session=pd.Categorical(table["session"], visits, ordered=True))


def in_order(sessions: pd.Series) -> list[str]:
    return list(sessions.cat.remove_unused_categories().cat.categories)


def subgroups(table: pd.DataFrame, by: str | None) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """Each subgroup's rows, with the label that its results carry."""
    if by is None:
        yield {}, table
        return
    labels = as_text(table[by])
    for level in levels_of(table, by):
        yield {by: level}, table[labels == level]


def where(label: dict[str, str]) -> str:
    return "".join(f" where {by} is {level}" for by, level in label.items())


def attendance(table: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """How many people each visit has. Data that cannot show reliability are refused."""
    _require_labels(table, by)
    rows = []
    for label, part in subgroups(with_visit_order(table, visits_of(table)), by):
        came = pd.crosstab(part["participant"], part["session"]).gt(0)[in_order(part["session"])]
        _require_returners(came, where(label))
        counts = {"at_every_visit": came.all(axis=1).sum(), "at_any_visit": len(came)}
        rows += [
            label | {"session": visit, "people": present.sum(), "only_here": once.sum()} | counts
            for visit, present in came.items()
            for once in [present & came.sum(axis=1).eq(1)]
        ]
    return pd.DataFrame(rows)


def _require_labels(table: pd.DataFrame, by: str | None) -> None:
    require_free_name(by)
    if by in ("participant", "session"):
        raise InputError(
            f"--by {by} cannot be used here. Visits are always compared, so --by is for a column of "
            "subgroups, such as sex."
        )
    if "session" not in table:
        raise InputError(
            "Reliability needs at least two visits, but the data have no column 'session', so they count as "
            "one visit. If another column names the visit, add --column session=NAME."
        )
    for name in filter(None, ("participant", "session", by)):
        if name not in table:
            remedy = "Check --by." if name == by else f"Add --column {name}=NAME."
            raise InputError(f"There is no column {name!r} among {listed(table.columns, 30)}. {remedy}")
        if (empty := table[name].isna()).any():
            people = table.loc[empty, "participant"].dropna().unique()
            raise InputError(
                f"Column {name!r} is empty on {counted(empty.sum(), 'row')}"
                f"{f' of {listed(people)}' if len(people) else ''}. Fill it on every row."
            )
    if by and table[by].nunique() > MAX_SUBGROUPS:
        raise InputError(
            f"Column {by!r} has {table[by].nunique():,} values; --by takes at most {MAX_SUBGROUPS} here."
        )
    if table["session"].nunique() > MAX_CELLS:
        raise InputError(
            f"Column 'session' has {table['session'].nunique():,} values; the limit is {MAX_CELLS} visits. "
            "Label visits by their order and not by date, or choose some with --where session=NAME."
        )


def _require_returners(came: pd.DataFrame, place: str) -> None:
    """`came` is (person, visit)."""
    if came.shape[1] < 2:
        raise InputError(
            f"Reliability needs at least two visits, but there is only one{place}: {came.columns[0]}. "
            "Add the other visit's data, and check --where and --by."
        )
    if came.sum(axis=1).max() < 2:
        examples = "; ".join(f"{visit} has {listed(came.index[here], 3)}" for visit, here in came.items())
        raise InputError(
            f"The visits do not overlap{place}: nobody has data at more than one ({examples}). "
            "Give each person the same ID at every visit."
        )
    if (complete := came.all(axis=1).sum()) < MIN_PEOPLE:
        sizes = ", ".join(f"{visit} has {here.sum()}" for visit, here in came.items())
        add = (
            "Choose two visits with --where session=A --where session=B, or add"
            if came.shape[1] > 2
            else "Add"
        )
        raise InputError(
            f"Reliability needs at least {MIN_PEOPLE} people with data at every visit, but{place} there "
            f"{'is' if complete == 1 else 'are'} {complete} ({sizes}). {add} more people."
        )


def by_visit(scores: pd.DataFrame, values: str = "value") -> pd.DataFrame:
    """(person, visit), empty where someone has no score."""
    wide = scores.astype({"session": str}).pivot(index="participant", columns="session", values=values)
    return wide[in_order(scores["session"])]


def agreement_row(scores: pd.DataFrame) -> dict[str, Any]:
    """The ICCs are of `value`, and the repeatability is of `converted`."""
    values = by_visit(scores).to_numpy(float)
    absolute, consistent = agreement.icc_agreement(values), agreement.icc_consistency(values)
    return {
        "n": absolute.n,
        **interval("icc", absolute.icc, absolute.low, absolute.high),
        "repeatability": agreement.repeatability(by_visit(scores, "converted").to_numpy(float)),
        "units": scores["units"].iloc[0],
        "kind": "agreement",
        "band": absolute.band,
        "barely_informed": False,
        "left_out": len(values) - absolute.n,
        **interval("agreement", absolute.icc, absolute.low, absolute.high),
        **interval("consistency", consistent.icc, consistent.low, consistent.high),
        **{name: getattr(absolute, name) for name in ("F", "df1", "df2", "p")},
    }


def interval(name: str, value: float, low: float, high: float) -> dict[str, float]:
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def limit_rows(scores: pd.DataFrame) -> list[dict[str, Any]]:
    """Bland-Altman limits for each pair of visits, first minus second, in the people that the ICC has."""
    values, rows = by_visit(scores, "converted").dropna(), []
    for first, second in combinations(values, 2):
        try:
            limits = asdict(agreement.bland_altman(values[first].to_numpy(), values[second].to_numpy()))
        except InputError as error:
            raise InputError(f"between visits {first} and {second}. {error}") from None
        for name in ("mean_difference", "lower_limit", "upper_limit"):
            limits |= interval(name, limits[name], *limits.pop(f"{name}_interval"))
        rows.append({"contrast": f"{first} minus {second}", "units": scores["units"].iloc[0]} | limits)
    return rows


def agreement_tables(scores: pd.DataFrame, by: str | None) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables for scores in long form, and a message for each score that has no reliability."""
    rows, limits, failures = [], [], []
    for label, part in subgroups(scores, by):
        for key, own in part.groupby(LABELS, sort=False):
            labels = label | dict(zip(LABELS, key, strict=True))
            try:
                row, pairs = agreement_row(own), limit_rows(own)
            except InputError as error:
                estimator, model, parameter = key
                kind = "score" if estimator == "score" else f"{estimator} estimate of {model}'s"
                place = f"No reliability for the {kind} {parameter!r}{where(label)}"
                failures.append(f"{place}{' ' if str(error)[0].islower() else '. '}{error}")
                continue
            rows.append(labels | row)
            limits += [labels | pair for pair in pairs]
    return {"reliability": pd.DataFrame(rows), "bland_altman": pd.DataFrame(limits)}, failures


def score_reliability(table: pd.DataFrame, names: Sequence[str], by: str | None = None) -> Results:
    """For ready scores: a column each, and a row for each person and visit."""
    names = list(dict.fromkeys(names))
    visits = attendance(table, by)
    keys = [*filter(None, [by]), "participant", "session"]
    if not 0 < len(names) <= MAX_SCORES:
        raise InputError(f"--scores names {len(names):,} columns. Give from 1 to {MAX_SCORES}.")
    for name in names:
        _require_numbers(table, name, keys)
    require_possible(table, names)
    if (repeated := table.duplicated(keys)).any():
        person, visit = table.loc[repeated, ["participant", "session"]].iloc[0]
        raise InputError(
            f"Participant {person} has more than one row at visit {visit}, but --scores takes one row per "
            "person and visit. Average the rows first, or split them with --by. "
            "To fit trials, leave out --scores."
        )
    labels = table[keys].assign(**({by: as_text(table[by])} if by else {}))
    scores = pd.concat(
        [
            labels.assign(estimator="score", model="none", parameter=name, value=table[name].astype(float))
            for name in names
        ],
        ignore_index=True,
    )[[*filter(None, [by]), *LABELS, "participant", "session", "value"]]
    scores = scores.assign(converted=scores["value"], units="as given")
    order = visits_of(table)
    tables, failures = agreement_tables(with_visit_order(scores, order), by)
    if failures:
        raise InputError(" ".join(failures[:3]))
    manifest = start_manifest(
        "reliability", table.filter([*keys, *names, VISIT_RANK]), {"scores": names, "by": by}
    )
    return Results(
        manifest | {"notes": table.attrs.get("notes", []), "visit_order": order},
        tables | {"scores": scores, "visits": visits},
    )


def _require_numbers(table: pd.DataFrame, name: str, keys: list[str]) -> None:
    if name not in table or name in keys:
        others = listed((column for column in table if column not in keys), 30)
        raise InputError(f"There is no score column {name!r}. Give --scores some of: {others}.")
    column = table[name]
    if column.dtype.kind not in "biuf" and column.notna().any():
        unread = column.notna() & ~np.isfinite(pd.to_numeric(column.astype(str), errors="coerce"))
        row = table[unread if unread.any() else column.notna()].iloc[0]
        raise InputError(
            f"Column {name!r} has {str(row[name])[:60]!r} for participant {row['participant']} at visit "
            f"{row['session']}, which cannot be read as a number. Correct it, or add --missing or --decimal."
        )
