"""People's trials laid out in lanes, and kernels run on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from painfit.engine import hierarchy
from painfit.engine.codegen import BUFFERS
from painfit.engine.hierarchy import Kernel, Likelihood
from painfit.engine.lanes import DOUBLE, LANES, Precision
from painfit.engine.native import (
    FIRST_OUTPUT,
    LOG_DENSITY,
    NO_CHANGES,
    WITH_TRIALS,
    WITHOUT_TRIALS,
    Call,
    Changes,
    run_each,
)

WEIGHT = 0  # the column that weights a trial's log-likelihood
UNUSUAL = -1  # the column that a layout adds: above 0 where some lane needs the general copy of the step


def aligned_zeros(*shape: int, dtype: type = float) -> np.ndarray:
    """Zeros that start on a cache line; vector loads that straddle two are slower."""
    size = int(np.prod(shape))
    block: np.ndarray = np.zeros(size + 16, dtype)
    start = -block.ctypes.data % 64 // block.itemsize
    return block[start : start + size].reshape(shape)


def to_lanes(values: np.ndarray) -> np.ndarray:
    """(person, row) to (group, row, lane), with zeros in spare lanes."""
    groups = -(-len(values) // LANES)
    padded = np.zeros((groups * LANES, values.shape[1]))
    padded[: len(values)] = values
    lanes = aligned_zeros(groups, values.shape[1], LANES)
    lanes[:] = padded.reshape(groups, LANES, -1).transpose(0, 2, 1)
    return lanes


def lane_indices(n_people: int, n_rows: int) -> np.ndarray:
    """Where each (person, row) lies in a flattened (group, row, lane) array."""
    person = np.arange(n_people)[:, None]
    return (person // LANES * n_rows + np.arange(n_rows)) * LANES + person % LANES


class Layout(NamedTuple):
    """Trials as the kernels read them."""

    table: np.ndarray  # (row, column, lane)
    spans: np.ndarray  # (group, cell, 2): the first row, and the number of rows
    rows: np.ndarray  # (trial,)


@dataclass(frozen=True)
class Cohort:
    """Trials in order of person, cell and time."""

    likelihood: Likelihood
    values: np.ndarray  # (trial, column)
    person: np.ndarray  # (trial,)
    cell: np.ndarray  # (trial,)
    covariates: np.ndarray  # (person, cell, covariate)

    @property
    def n_people(self) -> int:
        return len(self.covariates)

    @property
    def counted(self) -> np.ndarray:
        """Whether each trial counts toward the likelihood."""
        return self.values[:, WEIGHT] > 0

    def without(self, trials: np.ndarray) -> "Cohort":
        """A cohort in which these trials (rows, or a mask) do not count. They still move the state."""
        values = self.values.copy()
        values[trials, WEIGHT] = 0.0
        return replace(self, values=values)

    def take(self, people: np.ndarray) -> tuple["Cohort", np.ndarray]:
        """A cohort of these people, who may repeat, and the rows that its trials came from."""
        ends = np.searchsorted(self.person, [people, people + 1])
        rows = np.concatenate([np.arange(*pair) for pair in ends.T])
        person = np.repeat(np.arange(len(people)), ends[1] - ends[0])
        cohort = Cohort(self.likelihood, self.values[rows], person, self.cell[rows], self.covariates[people])
        return cohort, rows

    @cached_property
    def layout(self) -> Layout:
        n_cells, groups = self.covariates.shape[1], -(-self.n_people // LANES)
        unit = self.person * n_cells + self.cell
        counts = np.bincount(unit, minlength=groups * LANES * n_cells)
        lengths = counts.reshape(groups, LANES, n_cells).max(axis=1)
        starts = (np.cumsum(lengths) - lengths.ravel()).reshape(lengths.shape)
        rows = (
            starts[self.person // LANES, self.cell]
            + np.arange(len(unit))
            - (np.cumsum(counts) - counts)[unit]
        )
        # Short series are padded with a real trial of no weight, so that the arithmetic stays finite.
        usual, padding = self.likelihood.usual, np.append(self.values[0], 0.0)
        padding[[WEIGHT, *usual]] = [0.0, *usual.values()]
        table = aligned_zeros(lengths.sum(), len(padding), LANES)
        table[:] = padding[:, None]
        # Even an empty series must start.
        table[starts[lengths > 0], WEIGHT + 1 : UNUSUAL] = self.values[0, WEIGHT + 1 :, None]
        table[rows, :UNUSUAL, self.person % LANES] = self.values
        for column, value in usual.items():
            table[:, UNUSUAL, 0] += (table[:, column] != value).any(axis=1)
        return Layout(table, np.stack([starts, lengths], axis=-1).astype(np.int64), rows)

    @cached_property
    def seated(self) -> tuple[np.ndarray, "Cohort"]:
        """An order of people, and their cohort, in which those who would slow a group down share one."""
        usual = self.likelihood.usual
        unusual = (self.values[:, list(usual)] != list(usual.values())).any(axis=1)
        cost = np.bincount(self.person, 1.0 + unusual, self.n_people)
        order = np.argsort(cost, kind="stable")
        return order, self.take(order)[0]

    def table(self, precision: Precision) -> np.ndarray:
        return self.layout.table if precision == DOUBLE else self._single_table

    @cached_property
    def _single_table(self) -> np.ndarray:
        table = aligned_zeros(*self.layout.table.shape, dtype=np.float32)
        table[:] = self.layout.table
        return table

    def record(
        self,
        parameters: np.ndarray,
        names: tuple[str, ...],
        changing: Mapping[str, np.ndarray] | None = None,
        trials: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        """The named values (draw, name, trial), for parameters (draw, person, cell, parameter).

        `changing` gives some columns other values (draw, trial) in each draw, on these `trials`.
        """
        cohort = replace(self) if changing else self  # a table of its own, as other threads may read this one
        (table, _, rows), lanes, changes = cohort.layout, self.person % LANES, NO_CHANGES
        if changing:
            columns = np.array([[self.likelihood.columns.index(name)] for name in changing])
            places = (rows[trials] * table.shape[1] + columns) * LANES + lanes[trials]
            changes = Changes(table.reshape(-1), places.ravel(), np.hstack(list(changing.values())))
        kernel = hierarchy.recording_kernel(self.likelihood, parameters.shape[2], names)
        runner = Runner(kernel, cohort, np.zeros((self.n_people, 0)))
        wanted = (rows * len(names) + np.arange(len(names))[:, None]) * LANES + lanes
        return runner.collect(np.zeros((len(parameters), 0)), parameters, runner.tape, wanted, changes)


class Runner:
    """A kernel bound to a cohort. It owns scratch space, so each thread needs its own."""

    def __init__(
        self, kernel: Kernel, cohort: Cohort, person_rows: np.ndarray, with_trials: bool = True
    ) -> None:
        table, spans = cohort.table(kernel.precision), cohort.layout.spans
        groups = len(spans)
        hyperparameters = aligned_zeros(kernel.n_hyperparameters)
        position, results = (aligned_zeros(groups, n, LANES) for n in (kernel.n_position, kernel.n_results))
        self.tape = aligned_zeros(len(table), kernel.n_taped, LANES, dtype=kernel.precision.dtype)
        shared = {"hyperparameters": hyperparameters, "trials": table, "tape": self.tape}
        own = {"position": position, "person": to_lanes(person_rows), "results": results}
        own["spans"] = spans
        self._buffers = shared | own  # the frames hold bare addresses; this keeps the memory alive
        self._no_spans = np.zeros_like(spans)
        frames = np.empty((2, groups, len(BUFFERS)), dtype=np.int64)
        for i, name in enumerate(BUFFERS):
            buffer = self._buffers[name]
            stride = buffer.strides[0] if name in own else 0
            frames[..., i] = buffer.ctypes.data + np.arange(groups) * stride
        frames[WITHOUT_TRIALS, :, BUFFERS.index("spans")] = self._no_spans.ctypes.data
        if not with_trials:
            frames[WITH_TRIALS] = frames[WITHOUT_TRIALS]
        self.call = Call(kernel.address, cohort.n_people, frames, hyperparameters, position, results)

    def log_density(self, hyperparameters: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Shaped (draw, person)."""
        return self.results(hyperparameters, positions, LOG_DENSITY)

    def outputs(
        self, hyperparameters: np.ndarray, positions: np.ndarray, count: int | None = None
    ) -> np.ndarray:
        """The results (draw, person, row) that follow the log density, or the first `count` of them."""
        end = None if count is None else FIRST_OUTPUT + count
        return self.results(hyperparameters, positions, slice(FIRST_OUTPUT, end))

    def results(
        self, hyperparameters: np.ndarray, positions: np.ndarray, rows: int | slice = slice(None)
    ) -> np.ndarray:
        """Results (draw, person, row), for each draw of hyperparameters and of positions (person, ...)."""
        wanted = lane_indices(self.call.n_people, self.call.results.shape[1])[:, rows]
        return self.collect(hyperparameters, positions, self.call.results, wanted)

    def collect(
        self,
        hyperparameters: np.ndarray,
        positions: np.ndarray,
        buffer: np.ndarray,
        wanted: np.ndarray,
        changes: Changes = NO_CHANGES,
    ) -> np.ndarray:
        flat = positions.reshape(len(positions), self.call.n_people, self.call.position.shape[1])
        arrays = (np.require(a, float, ["C", "W"]) for a in (hyperparameters, flat))
        return run_each(self.call, *arrays, changes, buffer.ravel(), wanted.ravel()).reshape(
            -1, *wanted.shape
        )
