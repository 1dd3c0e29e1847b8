"""Record plain arithmetic as a graph, and differentiate that graph in reverse mode."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from painfit.errors import InputError

Value = Any  # a Node or a plain number; numbers are folded while tracing


class Graph:
    """The operations seen so far. An operation that is asked for twice is recorded once."""

    def __init__(self) -> None:
        self._nodes: dict[tuple, Node] = {}

    def input(
        self, name: str, row: int, *, active: bool = False, varies: bool = False, shared: bool = False
    ) -> Node:
        """A value from outside. Gradients reach `active` ones.

        One that `varies` changes with the trial, and one that is `shared` is the same for everyone.
        """
        key = ("input", name, row)
        if key not in self._nodes:
            self._nodes[key] = Node(self, len(self._nodes), "input", (name, row), active, varies, shared)
        return self._nodes[key]

    def inputs(self, name: str, count: int, **kind: bool) -> list[Node]:
        return [self.input(name, row, **kind) for row in range(count)]

    def record(self, op: str, args: tuple) -> Node:
        key = (op, *((a.index,) if isinstance(a, Node) else a for a in args))
        if key not in self._nodes:
            nodes = [a for a in args if isinstance(a, Node)]
            carriers = {"less": (), "equal": (), "where": args[1:]}.get(op, args)
            active = any(isinstance(a, Node) and a.active for a in carriers)
            varies, shared = any(a.varies for a in nodes), all(a.shared for a in nodes)
            self._nodes[key] = Node(self, len(self._nodes), op, args, active, varies, shared)
        return self._nodes[key]


class Node:
    """Stands in for a number while a function is traced."""

    __slots__ = ("active", "args", "graph", "index", "op", "shared", "varies")

    def __init__(
        self, graph: Graph, index: int, op: str, args: tuple, active: bool, varies: bool, shared: bool
    ) -> None:
        self.graph, self.index, self.op, self.args = graph, index, op, args
        self.active, self.varies, self.shared = active, varies, shared

    @property
    def row(self) -> int:
        """An input's place in its buffer."""
        _, row = self.args
        return row

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Value, **options: Any) -> Value:
        if method != "__call__" or options or ufunc.__name__ not in _FUNCTIONS:
            _refuse(f"np.{ufunc.__name__}")
        return _FUNCTIONS[ufunc.__name__](*args)

    def __array_function__(self, function: Callable, types: Any, args: tuple, options: dict) -> Value:
        if options or function.__name__ not in _FUNCTIONS:
            _refuse(f"np.{function.__name__}")
        return _FUNCTIONS[function.__name__](*args)

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A model cannot use `if`, `and`, `or`, `not`, `min` or `max` on a parameter, state or trial "
            "value, because many people are computed at once. Write `np.where(condition, a, b)`, `&`, `|`, "
            "`~`, `np.minimum(a, b)` or `np.maximum(a, b)` instead."
        )

    def __float__(self) -> NoReturn:
        _refuse("the math module, float(), int(), round() or a list index")

    __int__ = __index__ = __round__ = __float__


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"A model cannot use {what} on a parameter, state or trial value. Write it with + - * / **, "
        "comparisons, and np.exp, np.log, np.log1p, np.sqrt, np.tanh, np.abs, np.sign, np.minimum, "
        "np.maximum, np.clip or np.where."
    )


_ON_NUMBERS: dict[str, Callable] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "reciprocal": np.reciprocal,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "less": operator.lt,
    "equal": operator.eq,
}


def _is(value: Value, number: float) -> bool:
    return isinstance(value, float) and value == number


def apply(op: str, *values: Value) -> Value:
    """Record one primitive operation, unless algebra makes it needless."""
    args = tuple(v if isinstance(v, Node) else float(v) for v in values)
    a, b = args[0], args[-1]
    if op == "where" and (not isinstance(a, Node) or args[1] is b):
        return b if _is(a, 0) else args[1]
    nodes = [v for v in args if isinstance(v, Node)]
    if not nodes:
        return float(_ON_NUMBERS[op](*args))
    if op in ("add", "multiply"):
        a, b = args = tuple(sorted(args, key=lambda v: v.index if isinstance(v, Node) else -1))
        if _is(a, 0 if op == "add" else 1):
            return b
        if op == "multiply" and _is(a, 0):
            return 0.0
    if op == "subtract" and _is(b, 0):
        return a
    if isinstance(a, Node):
        if (op, a.op) in (("log", "exp"), ("negative", "negative"), ("reciprocal", "reciprocal")):
            return a.args[0]
        if (op, a.op) == ("reciprocal", "exp"):
            return apply("exp", -a.args[0])
    return nodes[0].graph.record(op, args)


def _primitive(op: str) -> Callable:
    return lambda *args: apply(op, *args)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, Node) or exponent * 2 % 1 or abs(exponent) > 16:
        return np.exp(exponent * np.log(base))
    if exponent < 0:
        return 1 / _power(base, -exponent)
    result = np.sqrt(base) if exponent % 1 else 1.0
    for _ in range(int(exponent)):
        result = result * base
    return result


_FUNCTIONS: dict[str, Callable] = {
    **{op: _primitive(op) for op in (*_ON_NUMBERS, "where")},
    # One reciprocal serves every division by the same value, and the derivatives too.
    "divide": lambda a, b: apply("multiply", a, apply("reciprocal", b)),
    "power": _power,
    "positive": lambda a: a,
    "square": lambda a: a * a,
    "log1p": lambda a: np.log(1 + a),
    "tanh": lambda a: 1 - 2 / (1 + np.exp(2 * np.minimum(a, 40))),
    "absolute": lambda a: np.where(a < 0, -a, a),
    "sign": lambda a: (a > 0) - (a < 0),
    "minimum": lambda a, b: np.where(a < b, a, b),
    "maximum": lambda a, b: np.where(a < b, b, a),
    "clip": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    "greater": lambda a, b: apply("less", b, a),
    "less_equal": lambda a, b: 1 - apply("less", b, a),
    "greater_equal": lambda a, b: 1 - apply("less", a, b),
    "not_equal": lambda a, b: 1 - apply("equal", a, b),
    "bitwise_and": lambda a, b: a * b,
    "bitwise_or": lambda a, b: a + b - a * b,
    "invert": lambda a: 1 - a,
}


def _attach_operators() -> None:
    binary = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"}
    binary |= {"and": "bitwise_and", "or": "bitwise_or"}
    others = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert", "lt": "less"}
    others |= {"gt": "greater", "le": "less_equal", "ge": "greater_equal", "eq": "equal", "ne": "not_equal"}
    for method, name in (binary | others).items():
        setattr(Node, f"__{method}__", _FUNCTIONS[name])
    for method, name in binary.items():
        setattr(Node, f"__r{method}__", lambda a, b, function=_FUNCTIONS[name]: function(b, a))
    for method in ("mod", "rmod", "floordiv", "rfloordiv"):
        setattr(Node, f"__{method}__", lambda a, b: _refuse("% or //"))


_attach_operators()

# For each primitive: what each argument receives of the result's adjoint `d`.
_PULLBACKS: dict[str, tuple[Callable, ...]] = {
    "add": (lambda d, y, a, b: d, lambda d, y, a, b: d),
    "subtract": (lambda d, y, a, b: d, lambda d, y, a, b: -d),
    "multiply": (lambda d, y, a, b: d * b, lambda d, y, a, b: d * a),
    "negative": (lambda d, y, a: -d,),
    "reciprocal": (lambda d, y, a: -d * y * y,),
    "sqrt": (lambda d, y, a: 0.5 * d / y,),
    "exp": (lambda d, y, a: d * y,),
    "log": (lambda d, y, a: d / a,),
    "where": (
        lambda d, y, c, a, b: 0.0,
        lambda d, y, c, a, b: np.where(c, d, 0.0),
        lambda d, y, c, a, b: np.where(c, 0.0, d),
    ),
}


def ancestors(values: Iterable[Value], stop: Callable[[Node], bool]) -> list[Node]:
    """The nodes that `values` are computed from, in an order in which they can be computed."""
    found: dict[int, Node] = {}
    waiting = list(values)
    while waiting:
        node = waiting.pop()
        if isinstance(node, Node) and node.index not in found:
            found[node.index] = node
            if node.op != "input" and not stop(node):
                waiting.extend(node.args)
    return [found[index] for index in sorted(found)]


class End(NamedTuple):
    """A node at which pulling back stopped, and what reached it."""

    node: Node
    adjoint: Value


def pull_back(
    seeds: list[tuple[Value, Value]], stop: Callable[[Node], bool] = lambda node: False
) -> dict[int, End]:
    """Carry (value, adjoint) pairs back to the inputs, or to the nodes where `stop` holds.

    Returns those ends by node index.
    """
    adjoints: dict[int, Value] = {}

    def credit(value: Value, amount: Value) -> None:
        if isinstance(value, Node) and value.active:
            adjoints[value.index] = adjoints.get(value.index, 0.0) + amount

    for value, adjoint in seeds:
        credit(value, adjoint)
    ends = {}
    for node in reversed(ancestors((value for value, _ in seeds), stop)):
        if node.index not in adjoints:
            continue
        if node.op == "input" or stop(node):
            ends[node.index] = End(node, adjoints[node.index])
            continue
        for argument, rule in zip(node.args, _PULLBACKS[node.op], strict=True):
            if isinstance(argument, Node) and argument.active:
                credit(argument, rule(adjoints[node.index], node, *node.args))
    return ends
