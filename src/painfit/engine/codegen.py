"""Turn a traced graph into one LLVM function: loops over trials, and their reverse for the gradient."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from painfit.engine.lanes import DOUBLE, LaneWriter, Precision
from painfit.engine.tracing import Graph, Node, Value, ancestors, pull_back

# A kernel takes one argument: the addresses of these buffers for one group of lanes.
BUFFERS = ("hyperparameters", "position", "person", "spans", "trials", "tape", "results")


class Trial(NamedTuple):
    """What one trial computes."""

    state: list[Value]
    log_likelihood: Value
    records: list[Value]


StepFunction = Callable[[list[Value], list[Value]], Trial]  # (state, columns) -> Trial
Updates = list[tuple[Node, Value]]  # the new value of each slot


class KernelWriter:
    """Builds a kernel. `usual` holds the value that some columns nearly always have.

    Trials on which every lane has those values run a shorter copy of the step. `precision` is that of the
    loops, the table of trials and the tape; everything else is double. (A narrow group's
    effects differ from its centre by less than single precision can hold.)
    """

    def __init__(self, n_state: int, n_columns: int, usual: dict[int, float], precision: Precision) -> None:
        self.graph, self.tape_width = Graph(), 0
        lines: list[str] = []
        self._code = LaneWriter(lines, precision)
        self._per_person, self._for_all = LaneWriter(lines, DOUBLE), LaneWriter(lines, DOUBLE, lanes=1)
        self._base = {name: self._code.scalar("ptr", "%frame", i) for i, name in enumerate(BUFFERS)}
        self._names: dict[tuple[int, LaneWriter], str] = {}  # of each node, as each kind of vector
        self._slots: list[str] = []
        self._state = self.graph.inputs("state", n_state, active=True, varies=True)
        self._columns = self.graph.inputs("column", n_columns, varies=True)
        self._usual_columns = [usual.get(i, column) for i, column in enumerate(self._columns)]

    def record(self, cell: int, step: StepFunction) -> None:
        """Leave each trial's records on the tape."""
        trials = self._variants(step)
        self._recurse(cell, trials, [trial.records for trial in trials], from_zero=False)

    def total(self, cell: int, step: StepFunction) -> Node:
        """The summed log-likelihood of a cell's trials."""
        trials, total, lost = self._variants(step), self._new_slot(), self._new_slot()
        bodies = [_summed(total, lost, trial.log_likelihood) for trial in trials]
        self._two_passes(cell, trials, bodies, backward=False)
        return self._after_loop(total)

    def total_and_adjoints(self, cell: int, step: StepFunction) -> tuple[Node, list[tuple[Value, Value]]]:
        """The summed log-likelihood, and its derivative for each value that the step takes from outside."""
        trials, total, lost = self._variants(step), self._new_slot(), self._new_slot()
        carried = [self._new_slot() for _ in self._state]
        sums: dict[int, tuple[Node, Node]] = {}
        bodies = []
        for trial in trials:
            seeds = [(trial.log_likelihood, 1.0), *zip(trial.state, carried, strict=True)]
            ends = pull_back(seeds, stop=_is_fixed)
            updates = _summed(total, lost, trial.log_likelihood)
            for node, slot in zip(self._state, carried, strict=True):
                updates.append((slot, ends.pop(node.index).adjoint if node.index in ends else 0.0))
            for index, (node, adjoint) in ends.items():
                if index not in sums:
                    sums[index] = (node, self._new_slot())
                _, slot = sums[index]
                updates.append((slot, slot + adjoint))
            bodies.append(updates)
        self._two_passes(cell, trials, bodies, backward=True)
        return self._after_loop(total), [(node, self._after_loop(slot)) for node, slot in sums.values()]

    def finish(self, results: Sequence[Value]) -> str:
        """Store the results, and return the function as LLVM text."""
        for row, name in enumerate(self._emit(results, self._per_person)):
            self._per_person.store(name, self._base["results"], row)
        slots = [f"{slot} = alloca {self._code.vector}" for slot in self._slots]
        lines = ["define void @kernel(ptr %frame) nounwind {", *slots, *self._code.lines, "ret void", "}"]
        declared = {code.declaration for code in (self._code, self._per_person, self._for_all)}
        return "\n".join([*sorted(declared), *lines])

    def _variants(self, step: StepFunction) -> list[Trial]:
        return [step(list(self._state), list(columns)) for columns in (self._columns, self._usual_columns)]

    def _two_passes(self, cell: int, trials: list[Trial], bodies: list[Updates], backward: bool) -> None:
        """The first pass tapes the state and slow results. The second takes each trial up from there."""
        taped = [[*self._state, *_slow_early_results(trial)] for trial in trials]
        self._recurse(cell, trials, taped, from_zero=True)
        self._hoist([value for updates in bodies for _, value in updates])
        with self._loop(cell, backward) as (count, row):
            tape = self._row("tape", count, self.tape_width)
            for updates, kept in self._branches(row, zip(bodies, taped, strict=True)):
                self._know(kept, [self._code.load(tape, i) for i in range(len(kept))])
                self._update(updates)

    def _recurse(self, cell: int, trials: list[Trial], taped: list[list[Value]], from_zero: bool) -> None:
        """Carry the state through a cell's trials, and leave these values of each on the tape."""
        slots, self.tape_width = [self._new_slot() for _ in self._state], max(map(len, taped))
        bodies = list(zip(trials, taped, strict=True))
        self._hoist([value for trial, kept in bodies for value in (*trial.state, *kept)])
        with self._loop(cell, backward=False) as (count, row):
            self._know(self._state, self._emit(slots, self._code))
            tape = self._row("tape", count if from_zero else row, self.tape_width)
            for trial, kept in self._branches(row, bodies):
                for i, name in enumerate(self._emit(kept, self._code)):
                    self._code.store(name, tape, i)
                self._update(list(zip(slots, trial.state, strict=True)))

    @contextmanager
    def _loop(self, cell: int, backward: bool) -> Iterator[tuple[str, str]]:
        """Yields the trial's number in its cell, and its row in the table of trials."""
        code, outside, tag = self._code, dict(self._names), len(self._code.lines)
        first, length = (code.scalar("i64", self._base["spans"], 2 * cell + i) for i in (0, 1))
        last = code.write(f"sub i64 {length}, 1")
        code.lines += [f"br label %enter{tag}", f"enter{tag}:", f"br label %test{tag}", f"test{tag}:"]
        done = code.write(f"phi i64 [0, %enter{tag}], [%next{tag}, %again{tag}]")
        more = code.write(f"icmp slt i64 {done}, {length}")
        code.lines += [f"br i1 {more}, label %body{tag}, label %exit{tag}", f"body{tag}:"]
        count = code.write(f"sub i64 {last}, {done}") if backward else done
        yield count, code.write(f"add i64 {first}, {count}")
        code.lines += [f"br label %again{tag}", f"again{tag}:", f"%next{tag} = add i64 {done}, 1"]
        code.lines += [f"br label %test{tag}", f"exit{tag}:"]
        self._names = outside

    def _branches(self, row: str, bodies: Iterable) -> Iterator:
        """Yields the general body, then the usual one. The table's last column says which a trial needs."""
        code, before, tag = self._code, self._names, len(self._code.lines)
        self._base["column"] = self._row("trials", row, len(self._columns) + 1)
        flag = code.scalar(code.precision.name, code.address(self._base["column"], len(self._columns)), 0)
        unusual = code.write(f"fcmp une {code.precision.name} {flag}, 0.0")
        code.lines.append(f"br i1 {unusual}, label %general{tag}, label %usual{tag}")
        for label, body in zip(("general", "usual"), bodies, strict=True):
            self._names = dict(before)
            code.lines.append(f"{label}{tag}:")
            yield body
            code.lines.append(f"br label %joined{tag}")
        code.lines.append(f"joined{tag}:")

    def _row(self, buffer: str, row: str, width: int) -> str:
        return self._code.address(self._base[buffer], self._code.write(f"mul i64 {row}, {width}"))

    def _new_slot(self) -> Node:
        """A variable that starts at zero and is carried from trial to trial."""
        self._slots.append(f"%slot{len(self._slots)}")
        self._code.store(self._code.number(0), self._slots[-1])
        return self.graph.input("slot", len(self._slots) - 1, varies=True)

    def _after_loop(self, slot: Node) -> Node:
        return self.graph.input("final", slot.row)

    def _know(self, nodes: list[Node], names: list[str]) -> None:
        self._names |= {(node.index, self._code): name for node, name in zip(nodes, names, strict=True)}

    def _update(self, updates: Updates) -> None:
        names = self._emit([value for _, value in updates], self._code)
        for (slot, _), name in zip(updates, names, strict=True):
            self._code.store(name, self._slots[slot.row])

    def _hoist(self, values: list[Value]) -> None:
        """Compute before the loop whatever is the same on every trial."""
        self._emit([node for node in ancestors(values, _is_fixed) if _is_fixed(node)], self._code)

    def _emit(self, values: Sequence[Value], wanted: LaneWriter) -> list[str]:
        """Compute the values, each in its own kind of vector, and return their names as the wanted kind."""
        for node in ancestors(values, stop=lambda node: (node.index, self._writer(node)) in self._names):
            code = self._writer(node)
            if (node.index, code) in self._names:
                continue
            if node.op == "input":
                self._names[node.index, code] = self._read(code, *node.args)
            else:
                self._names[node.index, code] = getattr(code, node.op)(
                    *(self._name(a, code) for a in node.args)
                )
        return [self._name(value, wanted) for value in values]

    def _writer(self, node: Node) -> LaneWriter:
        return self._code if node.varies else self._for_all if node.shared else self._per_person

    def _name(self, value: Value, code: LaneWriter) -> str:
        if not isinstance(value, Node):
            return code.number(value)
        if (value.index, code) not in self._names:
            own = self._writer(value)
            self._names[value.index, code] = code.convert(self._names[value.index, own], own)
        return self._names[value.index, code]

    def _read(self, code: LaneWriter, source: str, row: int) -> str:
        if source in ("slot", "final"):
            return code.convert(self._code.load(self._slots[row]), self._code)
        return code.load(self._base[source], row)


def _is_fixed(node: Node) -> bool:
    return not node.varies


def _slow_early_results(trial: Trial) -> list[Node]:
    """Those of the recursion, and exponentials that wait for no other slow result.

    Taking them out shortens the second pass's chain of operations, so the processor can overlap more trials.
    """

    def slow(values: Iterable[Value]) -> list[Node]:
        ops = ("exp", "log", "reciprocal", "sqrt")
        return [node for node in ancestors(values, _is_fixed) if node.varies and node.op in ops]

    early = [node for node in slow([trial.log_likelihood]) if node.op == "exp" and not slow(node.args)]
    return slow([*trial.state, *early])


def _summed(total: Node, lost: Node, term: Value) -> Updates:
    """Kahan's summation, so that rounding does not build up over a long series."""
    corrected = term - lost
    return [(total, total + corrected), (lost, (total + corrected - total) - corrected)]
