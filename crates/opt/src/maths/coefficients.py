"""Derives the polynomials of the maths library and writes `coefficients.rs` beside this file.

Run it with `python3 coefficients.py`, after `pip install mpmath numpy`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

mp.mp.prec = 200

Function = Callable[[mp.mpf], mp.mpf]
Array = NDArray[np.float64]

POINTS = 600
PRECISION = {"f32": 24, "f64": 53}


@dataclass(frozen=True)
class Fit:
    """A polynomial to find: the one whose greatest `weight * (target - polynomial)` is least."""

    name: str
    meaning: str
    float_type: str
    terms: int
    interval: tuple[float, float]
    target: Function
    # Turns an error of the polynomial into the relative error of the finished function.
    weight: Function


def fits(float_type: str, exp: int, ln: int, near: int, far: int, erf_end: float) -> list[Fit]:
    """The four polynomials of one type, given the number of terms of each."""
    floor = 2.0 ** -PRECISION[float_type]
    return [
        Fit(
            "EXP",
            "`(exp(r) - 1) / r`",
            float_type,
            exp,
            (-0.6932, 0.6932),
            lambda r: mp.expm1(r) / r,
            lambda r: abs(r) / mp.exp(r),
        ),
        Fit(
            "LN",
            "`(ln(1 + f) - f) / f²`",
            float_type,
            ln,
            (-0.2929, 0.4143),
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / abs(mp.log1p(f)),
        ),
        Fit(
            "ERF_NEAR",
            "`erf(√s) / √s - 1`",
            float_type,
            near,
            (0.0, 1.0),
            lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1,
            lambda s: mp.sqrt(s) / mp.erf(mp.sqrt(s)),
        ),
        Fit(
            "ERF_FAR",
            "the fourth root of `1 - erf(1 + t)`",
            float_type,
            far,
            (0.0, erf_end - 1.0),
            lambda t: mp.erfc(1 + t) ** 0.25,
            # The floor keeps the far end close enough for `erf` to round to exactly 1 there.
            lambda t: 4 * (mp.erfc(1 + t) + floor) ** 0.75 / mp.erf(1 + t),
        ),
    ]


def minimax(basis: Array, values: Array) -> Array:
    """The combination of the columns that is nearest to `values` at its worst, by Lawson's iteration."""
    q, r = np.linalg.qr(basis)
    emphasis = np.ones(len(values))
    for _ in range(150):
        weighted = q.T * emphasis
        solution = np.linalg.solve(weighted @ q, weighted @ values)
        emphasis *= np.abs(values - q @ solution)
        emphasis = emphasis / emphasis.max() + 1e-12
    return np.asarray(np.linalg.solve(r, solution), dtype=np.float64)


def solve(fit: Fit) -> tuple[list[float], float]:
    """The coefficients, lowest power first, and the relative error that they leave.

    Each is rounded to its type in turn, and the higher ones are fitted again to make up for that. Doubles
    only find corrections; what is left to correct is worked out at full precision.
    """
    low, high = fit.interval
    angles = [mp.pi * (i + 0.5) / POINTS for i in range(POINTS)]
    points = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    rows = [(x, fit.target(x), fit.weight(x)) for x in points]
    basis = np.array([[float(w * x**k) for k in range(fit.terms)] for x, _, w in rows])
    coefficients = [mp.mpf(0)] * fit.terms

    def errors() -> Array:
        def value(x: mp.mpf) -> mp.mpf:
            total = mp.mpf(0)
            for coefficient in reversed(coefficients):
                total = total * x + coefficient
            return total

        return np.array([float(w * (y - value(x))) for x, y, w in rows])

    for first in range(fit.terms):
        for _ in range(3 if first == 0 else 1):
            for k, step in enumerate(minimax(basis[:, first:], errors()), first):
                coefficients[k] += float(step)
        with mp.workprec(PRECISION[fit.float_type]):
            coefficients[first] = +coefficients[first]
    return [float(c) for c in coefficients], float(np.abs(errors()).max())


def table(fit: Fit) -> str:
    """The Rust constant that holds a fit."""
    coefficients, error = solve(fit)
    low, high = fit.interval
    lines = "".join(f"    {c!r},\n" for c in coefficients)
    return (
        f"/// Approximates {fit.meaning} from {low} to {high}; adds a relative error of {error:.1e}.\n"
        f"pub(super) const {fit.name}_{fit.float_type.upper()}: &[f64] = &[\n{lines}];\n"
    )


def main() -> None:
    """Writes the tables."""
    head = (
        "//! Polynomials, lowest power first, whose coefficients are exact in the type that they are for.\n"
        "//! Written by `coefficients.py`: change that, not this.\n"
    )
    every = fits("f32", 7, 8, 6, 9, 4.0) + fits("f64", 13, 20, 12, 21, 6.0)
    rest = (
        "/// What is left of `ln 2` beyond the nearest `f64`.\n"
        f"pub(super) const LN_2_REST: f64 = {float(mp.ln2 - float(mp.ln2))!r};\n"
    )
    text = "\n".join([head, rest, *map(table, every)])
    Path(__file__).with_suffix(".rs").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
