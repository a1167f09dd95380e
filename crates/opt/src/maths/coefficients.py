"""Derives the polynomials and constants of the maths library and writes `coefficients.rs` beside this file.

Run it with `python3 coefficients.py`, after `pip install mpmath numpy`. It also needs `rustfmt`.
"""

import subprocess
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


@dataclass(frozen=True)
class Fit:
    """A polynomial to find: the one whose greatest `weight * (target - polynomial)` is least."""

    name: str
    meaning: str
    # For `f32` and for `f64`.
    terms: tuple[int, int]
    interval: tuple[float, float]
    target: Function
    # Turns an error of the polynomial into the relative error of the finished function.
    weight: Function


def odd(name: str, meaning: str, terms: tuple[int, int], end: float, function: Function) -> Fit:
    """The `p` with which an odd function is `x + x³ · p(x²)`, from `-end` to `end`."""
    return Fit(
        name,
        f"`p` in `{meaning} = x + x³ · p(x²)`",
        terms,
        (0.0, end * end),
        lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
    )


def fits(single: bool) -> list[Fit]:
    """The polynomials of one type. The ends of `erf` and `erfc`, and the latter's pivot, are those of `format.rs`."""
    floor, erf_end, erfc_end, pivot = (2.0**-24, 4.0, 10.5, 2) if single else (2.0**-53, 6.0, 27.5, 4)

    def scaled_erfc(q: mp.mpf) -> mp.mpf:
        x = pivot * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    def stirling(u: mp.mpf) -> mp.mpf:
        w = 1 / mp.sqrt(u)
        return w * (mp.loggamma(w) - (w - 0.5) * mp.log(w) + w - mp.log(2 * mp.pi) / 2)

    return [
        Fit(
            "exp",
            "`(exp(r) - 1) / r`",
            (7, 13),
            (-0.6932, 0.6932),
            lambda r: mp.expm1(r) / r,
            lambda r: abs(r) / mp.exp(r),
        ),
        Fit(
            "exp2",
            "`(2ʳ - 1) / r`",
            (6, 11),
            (-0.5, 0.5),
            lambda r: (2**r - 1) / r,
            lambda r: abs(r) / 2**r,
        ),
        Fit(
            "exp_m1",
            "`(exp(r) - 1 - r) / r²`",
            (6, 11),
            (-0.3467, 0.3467),
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / abs(mp.expm1(r)),
        ),
        odd("tanh", "tanh(x)", (5, 12), 0.625, mp.tanh),
        Fit(
            "ln",
            "`(ln(1 + f) - f) / f²`",
            (8, 20),
            (-0.2929, 0.4143),
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / abs(mp.log1p(f)),
        ),
        Fit(
            "atanh",
            "`p` in `atanh(x) = x + x³ / 3 + x⁵ · p(x²)`",
            (3, 7),
            (0.0, 0.02944),
            lambda s: (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1 - s / 3) / s**2,
            lambda s: s**2,
        ),
        Fit(
            "cbrt",
            "The cube root of `1 + f`, to half the type's digits",
            (5, 9),
            (-0.2929, 0.4143),
            lambda f: mp.cbrt(1 + f),
            lambda f: 1 / mp.cbrt(1 + f),
        ),
        odd("sin", "sin(x)", (3, 6), 0.796875, mp.sin),
        Fit(
            "cos",
            "`p` in `cos(x) = 1 - x² / 2 + x⁴ · p(x²)`",
            (3, 6),
            (0.0, 0.635),
            lambda s: (mp.cos(mp.sqrt(s)) - 1 + s / 2) / s**2,
            lambda s: s**2 / mp.cos(mp.sqrt(s)),
        ),
        odd("asin", "asin(x)", (5, 12), 0.5, mp.asin),
        odd("atan", "atan(x)", (5, 12), 0.5, mp.atan),
        Fit(
            "erf_near",
            "`erf(√s) / √s - 1`",
            (6, 12),
            (0.0, 1.0),
            lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1,
            lambda s: mp.sqrt(s) / mp.erf(mp.sqrt(s)),
        ),
        Fit(
            "erf_far",
            "The fourth root of `1 - erf(1 + t)`",
            (9, 21),
            (0.0, erf_end - 1.0),
            lambda t: mp.erfc(1 + t) ** 0.25,
            # The floor keeps the far end close enough for `erf` to round to exactly 1 there.
            lambda t: 4 * (mp.erfc(1 + t) + floor) ** 0.75 / mp.erf(1 + t),
        ),
        Fit(
            "erfc",
            "`(1 + 2x) · exp(x²) · erfc(x) - 1`, in `(x - pivot) / (x + pivot)`",
            (10, 22),
            (-1.0, (erfc_end - pivot) / (erfc_end + pivot)),
            lambda q: scaled_erfc(q) - 1,
            lambda q: 1 / scaled_erfc(q),
        ),
        Fit(
            "stirling",
            "`w` times what Stirling's formula leaves of `ln Γ(w)`, in `1 / w²`",
            (4, 14),
            (0.0, 0.25),
            stirling,
            mp.sqrt,
        ),
        odd("sin_pi", "sin(πx) / π", (4, 8), 0.5, lambda x: mp.sinpi(x) / mp.pi),
    ]


def constants() -> list[tuple[str, str, mp.mpf, int]]:
    """The name, meaning and value of each constant, and the number of floats that it is the sum of."""
    return [
        ("ln_2", "`ln 2`", mp.ln2, 2),
        ("log2_e", "`1 / ln 2`", 1 / mp.ln2, 2),
        ("log10_e", "`1 / ln 10`", 1 / mp.ln10, 2),
        ("log10_2", "`ln 2 / ln 10`", mp.ln2 / mp.ln10, 2),
        ("third", "`1 / 3`", mp.mpf(1) / 3, 2),
        ("half_pi", "`π / 2`", mp.pi / 2, 3),
        ("ln_sqrt_tau", "`ln √(2π)`", mp.log(2 * mp.pi) / 2, 2),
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


def solve(fit: Fit, terms: int, precision: int) -> tuple[list[float], float]:
    """The coefficients, lowest power first, and the relative error that they leave.

    Each is rounded to its type in turn, and the higher ones are fitted again to make up for that. Doubles
    only find corrections; what is left to correct is worked out at full precision.
    """
    low, high = fit.interval
    angles = [mp.pi * (i + 0.5) / POINTS for i in range(POINTS)]
    points = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    rows = [(x, fit.target(x), fit.weight(x)) for x in points]
    basis = np.array([[float(w * x**k) for k in range(terms)] for x, _, w in rows])
    coefficients = [mp.mpf(0)] * terms

    def errors() -> Array:
        def value(x: mp.mpf) -> mp.mpf:
            total = mp.mpf(0)
            for coefficient in reversed(coefficients):
                total = total * x + coefficient
            return total

        return np.array([float(w * (y - value(x))) for x, y, w in rows])

    for first in range(terms):
        for _ in range(3 if first == 0 else 1):
            for k, step in enumerate(minimax(basis[:, first:], errors()), first):
                coefficients[k] += float(step)
        with mp.workprec(precision):
            coefficients[first] = +coefficients[first]
    return [float(c) for c in coefficients], float(np.abs(errors()).max())


def parts(value: mp.mpf, count: int, precision: int) -> list[float]:
    """Floats, each the nearest to what those before it leave of `value`."""
    found: list[float] = []
    for _ in range(count):
        rest = value - mp.fsum(found)
        with mp.workprec(precision):
            found.append(float(+rest))
    return found


def two_over_pi(word_bits: int, count: int) -> list[str]:
    """The binary digits of `2 / π` as words, after one word of zeros."""
    with mp.workprec(word_bits * (count + 1)):
        digits = int(mp.ldexp(2 / mp.pi, word_bits * (count - 1)))
    words = [digits >> (word_bits * place) & (2**word_bits - 1) for place in reversed(range(count))]
    return [f"{word:#x}" for word in words]


def tables(single: bool) -> str:
    """The Rust constant that holds all the numbers of one type."""
    name, precision = ("F32", 24) if single else ("F64", 53)
    lines = [f"pub(super) const {name}: Tables = Tables {{"]
    for field, _, value, count in constants():
        lines.append(f"{field}: {parts(value, count, precision)!r},")
    words = two_over_pi(32, 8) if single else two_over_pi(64, 20)
    lines.append(f"two_over_pi: &[{', '.join(words)}],")
    for fit in fits(single):
        coefficients, error = solve(fit, fit.terms[0 if single else 1], precision)
        low, high = fit.interval
        lines.append(f"// From {low:.4} to {high:.4}; adds a relative error of {error:.1e}.")
        lines.append(f"{fit.name}: &{coefficients!r},")
    return "\n".join([*lines, "};\n"])


def declaration() -> str:
    """The Rust type of the tables."""
    lines = [
        "/// Numbers that are exact in one type. A constant is the sum of its parts, and a polynomial starts with its",
        "/// lowest power.",
        "pub(super) struct Tables {",
    ]
    for field, meaning, _, count in constants():
        lines += [f"/// {meaning}", f"pub {field}: [f64; {count}],"]
    lines += ["/// A word of zeros, and then the binary digits of `2 / π`.", "pub two_over_pi: &'static [u64],"]
    for fit in fits(single=True):
        lines += [f"/// {fit.meaning}", f"pub {fit.name}: &'static [f64],"]
    return "\n".join([*lines, "}\n"])


def main() -> None:
    """Writes the tables."""
    head = (
        "//! The numbers of the maths library. Written by `coefficients.py`: change that, not this.\n\n"
        '#![expect(clippy::approx_constant, reason = "each part is rounded to its own type")]\n'
    )
    path = Path(__file__).with_suffix(".rs")
    path.write_text("\n".join([head, declaration(), tables(single=True), tables(single=False)]), encoding="utf-8")
    subprocess.run(["rustfmt", "--edition", "2024", str(path)], check=True)


if __name__ == "__main__":
    main()
