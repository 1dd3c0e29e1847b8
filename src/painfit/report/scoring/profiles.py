"""A printable page for each scored person. Its pictures are plain HTML and SVG, for speed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from painfit.data.trials import counted
from painfit.report.drawing import colour, label
from painfit.report.scoring import profile_text as text
from painfit.report.words import estimate
from painfit.studies.fitting.effects import level_order
from painfit.studies.fitting.stored import visit_order
from painfit.studies.storage.records import FitRecord, Manifest
from painfit.studies.storage.results import Results, safe_file_name

MOST_SETS, MOST_SCORES, MOST_DOTS = 4, 10, 400  # what one page has room for

Row = Mapping[str, Any]


def profile_pages(results: Results) -> dict[str, tuple[str, str]]:
    """Each person's path and page, for the first model."""
    manifest = results.manifest
    model = manifest["settings"]["models"][0]
    tables = {
        name: _by_person(table[table["model"] == model])
        for name in ("scores", "people", "trials", "change")
        if (table := results.tables.get(name)) is not None
    }
    records = [record for record in manifest["fits"].values() if record["model"] == model]
    norms_converged = results.diagnostics.groupby("model")["norms_converged"].all()[model]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("painfit.report", "."), autoescape=True)
    template, pages = environment.get_template("scoring/profile.html"), {}
    taken: list[str] = []
    for person in tables["people"]:
        taken.append(safe_file_name(person, taken))
        own = {name: rows.get(person, []) for name, rows in tables.items()}
        page = template.render(person=label(person, 50), **_contents(manifest, records, own, norms_converged))
        pages[person] = f"profiles/{taken[-1]}.html", page
    return pages


def _by_person(table: pd.DataFrame) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in table.to_dict("records"):
        rows.setdefault(row["participant"], []).append(row)
    return rows


def _contents(
    manifest: Manifest, records: Sequence[FitRecord], own: Mapping[str, list[Row]], norms_converged: bool
) -> dict[str, Any]:
    keys = [key for key in manifest["keys"] if key != "participant"]

    def name_of(row: Row) -> str:
        return text.set_name(row, keys)

    visits = visit_order(manifest, (row.get("session", "") for row in own["people"]))

    def place(row: Row) -> list[Any]:
        return [visits.index(row[key]) if key == "session" else level_order(row[key]) for key in keys]

    people = sorted(own["people"], key=place)
    names = list(map(name_of, people))
    names = names if len(names) <= MOST_SETS else [names[0], *names[1 - MOST_SETS :]]
    scores = {n: {row["parameter"]: row for row in own["scores"] if name_of(row) == n} for n in names}
    colours, record = {name: colour(i) for i, name in enumerate(names)}, records[0]
    parameters = text.in_reading_order(list(scores[names[0]]), record)[:MOST_SCORES]
    cautions = [row["caution"] for row in people if isinstance(row["caution"], str)]
    notes = [note for caution in cautions for note in re.split(r"(?<=\.) ", caution) if note]
    if not (norms_converged and all(row["converged"] for row in people)):
        notes.insert(0, "The computation did not converge, so these numbers may be wrong.")
    if len(people) > len(names) or len(scores[names[0]]) > len(parameters):
        notes.append("This page shows only some of the scores. All are in scores.csv.")
    return {
        "subtitle": f"{counted(sum(row['ratings'] for row in people), 'rating')}, compared with "
        + text.reference_group(records),
        "model": f"{label(record['model'], 40)} ({label(record['description'], 90)})",
        "notes": label(" ".join(dict.fromkeys(notes)), 420),
        "legend": {label(name, 28): value for name, value in colours.items()} if len(names) > 1 else {},
        "drivers": text.drivers(scores[names[-1]], record, names[-1] if len(names) > 1 else ""),
        "bars": _bars(scores, record),
        "scores": [_strip(p, record, [(colours[n], scores[n][p]) for n in names]) for p in parameters],
        "fit": text.fit(people, keys),
        "change": text.change(own.get("change", []), keys, record),
        "dots": _dots(own["trials"], record["rating_range"], lambda row: colours.get(name_of(row))),
        "ends": [f"{end:g}" for end in record["rating_range"]],
        "version": manifest["versions"]["painfit"],
    }


def _bars(scores: Mapping[str, Mapping[str, Row]], record: FitRecord) -> list[tuple[str, dict[str, float]]]:
    bars = [
        (label(n, 22) if len(scores) > 1 else "This person", text.split(s, record)) for n, s in scores.items()
    ]
    usual = text.split(list(scores.values())[-1], record, "reference_mean")
    last, _ = bars[-1]
    group = f"Group, {last}" if len(bars) > 1 else "Group average"
    return [*bars, (group, usual)] if usual else []


def _strip(parameter: str, record: FitRecord, rows: Sequence[tuple[str, Row]]) -> dict[str, Any]:
    _, last = rows[-1]
    return {
        "name": label(text.title(parameter), 36),
        "meaning": label(text.meaning(parameter, record), 80),
        "marks": [{"colour": own, **row} for own, row in rows],
        "value": estimate(last["mean"], last["hdi_low"], last["hdi_high"]),
        "standing": text.standing(last),
    }


def _dots(trials: Sequence[Row], ends: Sequence[float], colour_of: Any) -> list[tuple[str, str, str]]:
    """Ratings against the model's, in a square of side 100."""
    rated = [row for row in trials if not pd.isna(row["rating"]) and colour_of(row)]
    rated = rated[:: -(-len(rated) // MOST_DOTS) or 1]
    places = np.interp([(row["predicted_rating"], row["rating"]) for row in rated], ends, (0, 100))
    return [(f"{x:.1f}", f"{100 - y:.1f}", colour_of(row)) for (x, y), row in zip(places, rated, strict=True)]
