"""The results of a fit, arranged for the report."""

from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from painfit.data.trials import BLOCK_COLUMNS
from painfit.modelling import outcomes, responses, sequence
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.modelling.terms.scaling import SCALING
from painfit.report.parts import Notice, Part
from painfit.report.sources import source_weights
from painfit.report.words import columns_before, sentence
from painfit.studies.fitting.cues import cue_types
from painfit.studies.fitting.effects import as_text
from painfit.studies.storage.records import Quantity, habits, quantities
from painfit.studies.storage.results import Results
from painfit.tasks import TASKS

MOST_LEVELS = 7  # as many as there are colours
_SUPPORTING = {
    parameter.name
    for parameter in (
        outcomes.RESPONSE_NOISE,
        outcomes.EXPECTATION_NOISE,
        *CONFIDENCE.parameters,
        *SCALING.parameters,
        responses.TAIL_DEGREES,
        sequence.INITIAL_EXPECTATION,
        sequence.INITIAL_UNCERTAINTY_RATIO,
    )
} | {"initial_uncertainty", "initial_volatility", "volatility_ratio", "sensory_noise_ratio"}


class View:
    """Every table gains a text column `stratum`: the level of `by`, or nothing in a study without it."""

    def __init__(self, results: Results) -> None:
        self.results, self.manifest, self.settings = results, results.manifest, results.manifest["settings"]
        self.task, self.by = TASKS[self.manifest["task"]], self.settings["by"]
        self.published = self.settings["method"] == "published"
        self.rating_range: tuple[float, float] = tuple(self.settings["rating_range"])
        self.records = list(self.manifest["fits"].values())
        self.models = {record["model"]: record for record in self.records}
        self.model: str = self.manifest["featured_model"]
        self.record = self.models[self.model]
        self.all_levels = list(dict.fromkeys(record["level"] or "" for record in self.records))
        self.levels = self.all_levels[:MOST_LEVELS]
        self.pooled = all(record["pooled"] for record in self.records)
        self.n_people = results.data["participant"].nunique()

    def has(self, name: str) -> bool:
        return len(self.results.tables.get(name, ())) > 0

    def table(self, name: str, model: str | None = None) -> pd.DataFrame:
        rows = self.results.tables[name]
        if "model" in rows:
            rows = rows.assign(model=as_text(rows["model"]))
            rows = rows if model is None else rows[rows["model"] == model]
        return rows.assign(stratum=as_text(rows[self.by]) if self.by in rows else "")

    def drawn(self, name: str, model: str | None = None) -> pd.DataFrame:
        """The rows of the levels that figures have room for."""
        rows = self.table(name, model)
        return rows[rows["stratum"].isin(self.levels)]

    @property
    def level_heading(self) -> dict[str, str]:
        return {"stratum": sentence(self.by)} if self.by else {}

    def level_name(self, level: str) -> str:
        return f"{self.by} {level}" if self.by else ""

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The featured model's trials, with what else was recorded on them."""
        data = self.results.data.rename(columns={"expectation": "rated_expectation"})
        keys = [
            name
            for name in ("participant", *BLOCK_COLUMNS, "phase", "trial", "response_type")
            if name in data
        ]
        keys = [name for name in keys if name in self.results.trials]
        more = data.filter([*keys, "confidence", "cue_mean", "cue_sd", "rated_expectation"])
        return self.by_type(
            self.drawn("trials", self.model).merge(more.drop_duplicates(keys), on=keys, how="left")
        )

    def by_type(self, trials: pd.DataFrame) -> pd.DataFrame:
        """With each learned cue's type in place of its label."""
        return trials.assign(cue=cue_types(trials, self.cues)) if self.cues else trials

    def people(self, model: str | None = None) -> pd.DataFrame:
        """Individual estimates. `subset` names the level, the cell and, colours allowing, the group."""
        rows, data = self.drawn("participants", model or self.model), self.results.data
        keys = columns_before(rows, "parameter")
        rows = rows.assign(subset=subsets(rows, keys))
        for factor in self.record["coding"]["levels"]:
            values = as_text(data[factor]).groupby(data["participant"])
            if factor not in rows and values.nunique().max() == 1:
                grouped = rows.assign(**{factor: rows["participant"].map(values.first())})
                if len(set(names := subsets(grouped, [*keys, factor]))) <= MOST_LEVELS:
                    return rows.assign(subset=names)
        return rows

    @property
    def pooling_note(self) -> str:
        """Says so if visits or conditions were fitted as one."""
        data, apart = self.results.data, {self.by, *self.record["cells"]}
        units = data.groupby(list({"participant", *apart} - {None}))
        merged = [n for n in ("session", "condition") if n in data and units[n].nunique().max() > 1]
        return (
            f"Each participant had one set of parameters across {'s and '.join(merged)}s." if merged else ""
        )

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """The featured model's free and derived quantities."""
        return quantities(self.record)

    @property
    def main_parameters(self) -> list[str]:
        """Those that say how a person perceives and learns, rather than how they use the scale."""
        supporting = _SUPPORTING | set(habits(self.record))
        names = [name for name in self.quantities if name.partition("[")[0] not in supporting]
        if self.record["factorised"]:  # the paper's phenotypes
            return [p["name"] for p in self.record["parameters"] if p["name"] in names]
        if weights := list(source_weights(self.record).values()):  # they say what the variances do
            names = [name for name in names if self.quantities[name]["unit"] != "squared points"]
        return list(dict.fromkeys([*weights, *names])) or list(self.quantities)

    @property
    def cues(self) -> list[str]:
        """Learned cues, from the one that stands for least pain."""
        return sorted(self.record["cue_directions"], key=self.record["cue_directions"].__getitem__)

    def left_out(self, name: str, title: str) -> list[str]:
        reason = self.manifest["left_out"].get(name)
        return [f"Left out: {title}. {reason}"] if reason else []

    def caution(self, model: str | None = None) -> list[Part]:
        """A warning for a section that rests on an unconverged fit, of this model or of any."""
        if self.table("diagnostics", model)["converged"].all():
            return []
        return [Notice("This section rests on a fit that did not converge, so its numbers may be wrong.")]


def subsets(rows: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """As in `session 2, condition HVHS`. Columns that name the model or the person are skipped."""
    names = [name for name in columns if name not in ("method", "model", "participant")]
    return [
        ", ".join(f"{name} {value}" for name, value in zip(names, row, strict=True))
        for row in rows[names].to_numpy()
    ]
