"""Write LLVM instructions that work on many people at once, one in each SIMD lane.

LLVM lowers the vectors to whatever the processor has. It has no vector exp or log, so both are here.
"""

import math
import struct
from typing import NamedTuple

import numpy as np

LANES = 16


class Precision(NamedTuple):
    """A floating-point format, and how far the series for exp and log must go to fill it."""

    name: str
    dtype: type
    exp_limit: int
    exp_terms: int
    log_terms: int


DOUBLE = Precision("double", np.float64, 700, 11, 7)  # relative errors below 1e-12
SINGLE = Precision("float", np.float32, 87, 7, 4)  # and about 2e-7


class LaneWriter:
    """Adds instructions for one kind of vector to `lines`. Each method returns the name of its result."""

    def __init__(self, lines: list[str], precision: Precision, lanes: int = LANES) -> None:
        self.lines, self.precision, self.lanes = lines, precision, lanes
        self._format: np.finfo = np.finfo(precision.dtype)
        self.vector, self._integers = f"<{lanes} x {precision.name}>", f"<{lanes} x i{self._format.bits}>"
        self._sqrt = f"{self.vector} @llvm.sqrt.v{lanes}f{self._format.bits}"
        self.declaration = f"declare {self._sqrt}({self.vector})"

    def write(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def number(self, value: float) -> str:
        with np.errstate(over="ignore"):
            rounded = float(self.precision.dtype(value))
        return f"splat ({self.precision.name} 0x{struct.pack('>d', rounded).hex()})"

    def convert(self, value: str, source: "LaneWriter") -> str:
        """Another writer's result as this one's kind of vector. A single lane is copied to all."""
        if source.precision != self.precision:
            change = "fptrunc" if self.precision == SINGLE else "fpext"
            value = self.write(
                f"{change} {source.vector} {value} to <{source.lanes} x {self.precision.name}>"
            )
        if source.lanes != self.lanes:
            one = f"<1 x {self.precision.name}>"
            value = self.write(
                f"shufflevector {one} {value}, {one} poison, <{self.lanes} x i32> zeroinitializer"
            )
        return value

    def address(self, base: str, row: int | str) -> str:
        return self.write(f"getelementptr {self.vector}, ptr {base}, i64 {row}")

    def load(self, base: str, row: int = 0) -> str:
        return self.write(f"load {self.vector}, ptr {self.address(base, row)}, align 4")

    def store(self, value: str, base: str, row: int = 0) -> None:
        self.lines.append(f"store {self.vector} {value}, ptr {self.address(base, row)}, align 4")

    def scalar(self, kind: str, base: str, index: int) -> str:
        address = self.write(f"getelementptr {kind}, ptr {base}, i64 {index}")
        return self.write(f"load {kind}, ptr {address}")

    def add(self, a: str, b: str) -> str:
        return self.write(f"fadd contract nsz {self.vector} {a}, {b}")

    def subtract(self, a: str, b: str) -> str:
        return self.write(f"fsub contract nsz {self.vector} {a}, {b}")

    def multiply(self, a: str, b: str) -> str:
        return self.write(f"fmul contract nsz {self.vector} {a}, {b}")

    def negative(self, a: str) -> str:
        return self.write(f"fneg contract nsz {self.vector} {a}")

    def reciprocal(self, a: str) -> str:
        return self.write(f"fdiv {self.vector} {self.number(1)}, {a}")

    def sqrt(self, a: str) -> str:
        return self.write(f"call {self._sqrt}({self.vector} {a})")

    def less(self, a: str, b: str) -> str:
        return self._choose("olt", a, b, self.number(1), self.number(0))

    def equal(self, a: str, b: str) -> str:
        return self._choose("oeq", a, b, self.number(1), self.number(0))

    def where(self, condition: str, a: str, b: str) -> str:
        return self._choose("une", condition, self.number(0), a, b)

    def exp(self, x: str) -> str:
        """2^n e^r with |r| <= log(2) / 2. Saturates at the precision's limit."""
        number, digits, bias = self.number, self._format.nmant, self._format.maxexp - 1
        low, high = number(-self.precision.exp_limit), number(self.precision.exp_limit)
        x = self._choose("olt", x, low, low, x)
        x = self._choose("ogt", x, high, high, x)
        rounder = number(1.5 * 2**digits + bias)  # adding it leaves n + bias in the lowest bits
        shifted = self.add(self.multiply(x, number(1 / math.log(2))), rounder)
        r = self.subtract(x, self.multiply(self.subtract(shifted, rounder), number(math.log(2))))
        two_to_n = self._floats(self._on_bits("shl", self._bits(shifted), digits))
        series = [1 / math.factorial(k) for k in range(self.precision.exp_terms)]
        return self.multiply(self._polynomial(r, series), two_to_n)

    def log(self, x: str) -> str:
        """n log(2) + 2 atanh((m - 1) / (m + 1)) for x = 2^n m with m near 1. NaN unless 0 < x < inf."""
        number, digits, bias = self.number, self._format.nmant, self._format.maxexp - 1
        bits, lowest = self._bits(x), self._pattern(math.sqrt(0.5))
        moved = self._on_bits("add", bits, self._pattern(1) - lowest)
        biased = self._on_bits("or", self._on_bits("lshr", moved, digits), self._pattern(2**digits))
        n = self.subtract(self._floats(biased), number(2**digits + bias))
        m = self._floats(self._on_bits("add", self._on_bits("and", moved, 2**digits - 1), lowest))
        s = self.write(f"fdiv {self.vector} {self.subtract(m, number(1))}, {self.add(m, number(1))}")
        series = self._polynomial(
            self.multiply(s, s), [2 / (2 * k + 1) for k in range(self.precision.log_terms)]
        )
        result = self.add(self.multiply(n, number(math.log(2))), self.multiply(s, series))
        valid = self._on_bits("icmp ult", self._on_bits("sub", bits, 1), self._pattern(math.inf) - 1)
        return self._select(
            valid, result, self._floats(f"splat (i{self._format.bits} -1)")
        )  # all ones is NaN

    def _polynomial(self, x: str, coefficients: list[float]) -> str:
        """Estrin's scheme: a shorter chain of dependent operations than Horner's."""
        terms = [self.number(c) for c in coefficients]
        while len(terms) > 1:
            pairs = [self.add(a, self.multiply(b, x)) for a, b in zip(terms[::2], terms[1::2], strict=False)]
            terms = pairs + terms[2 * len(pairs) :]
            x = self.multiply(x, x)
        return terms[0]

    def _choose(self, test: str, left: str, right: str, a: str, b: str) -> str:
        return self._select(self.write(f"fcmp {test} {self.vector} {left}, {right}"), a, b)

    def _select(self, mask: str, a: str, b: str) -> str:
        return self.write(f"select <{self.lanes} x i1> {mask}, {self.vector} {a}, {self.vector} {b}")

    def _pattern(self, number: float) -> int:
        return int(self.precision.dtype(number).view(f"int{self._format.bits}"))

    def _bits(self, x: str) -> str:
        return self.write(f"bitcast {self.vector} {x} to {self._integers}")

    def _floats(self, bits: str) -> str:
        return self.write(f"bitcast {self._integers} {bits} to {self.vector}")

    def _on_bits(self, op: str, bits: str, number: int) -> str:
        return self.write(f"{op} {self._integers} {bits}, splat (i{self._format.bits} {number})")
