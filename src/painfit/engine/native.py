"""How compiled loops call a kernel."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from painfit.compiled import compiled
from painfit.engine.lanes import LANES

# The rows of a kernel's results: each person's log density, then whatever else that kernel gives.
LOG_DENSITY, FIRST_OUTPUT = 0, 1
WITH_TRIALS, WITHOUT_TRIALS = 0, 1  # a call's two sets of frames


class Call(NamedTuple):
    """A kernel with its buffers. People come in groups of one per lane."""

    address: int
    n_people: int
    frames: np.ndarray  # (with or without trials, group, buffer): addresses
    hyperparameters: np.ndarray  # (hyperparameter,)
    position: np.ndarray  # (group, row, lane)
    results: np.ndarray  # (group, row, lane)


def _call_through(context: Any, address: Any, frame: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        function = builder.inttoptr(args[0], ir.FunctionType(ir.VoidType(), [pointer]).as_pointer())
        builder.call(function, [builder.inttoptr(args[1], pointer)])

    return numba.void(numba.int64, numba.int64), generate


_call_address: Any = intrinsic(_call_through)


@compiled
def _run(address: int, frames: np.ndarray) -> None:
    for group in range(len(frames)):
        _call_address(address, np.int64(frames.ctypes.data) + group * frames.strides[0])


@compiled
def run(call: Call) -> None:
    _run(call.address, call.frames[WITH_TRIALS])


@compiled
def run_without_trials(call: Call) -> None:
    _run(call.address, call.frames[WITHOUT_TRIALS])


class Changes(NamedTuple):
    """Entries of the table of trials that differ from draw to draw."""

    table: np.ndarray  # flattened
    places: np.ndarray
    values: np.ndarray  # (draw, place)


NO_CHANGES = Changes(np.empty(0), np.empty(0, np.int64), np.empty((0, 0)))


@compiled
def run_each(
    call: Call,
    hyperparameters: np.ndarray,
    positions: np.ndarray,
    changes: Changes,
    buffer: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """Run at each draw of hyperparameters (draw, hyperparameter) and positions (draw, person, row).

    Returns `buffer[wanted]` after each run.
    """
    out = np.empty((len(positions), len(wanted)))
    for draw in range(len(positions)):
        for i in range(len(call.hyperparameters)):
            call.hyperparameters[i] = hyperparameters[draw, i]
        for person in range(call.n_people):
            for row in range(positions.shape[2]):
                call.position[person // LANES, row, person % LANES] = positions[draw, person, row]
        for i in range(len(changes.places)):
            changes.table[changes.places[i]] = changes.values[draw, i]
        run(call)
        for i in range(len(wanted)):
            out[draw, i] = buffer[wanted[i]]
    return out
