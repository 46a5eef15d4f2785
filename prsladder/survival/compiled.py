"""How the numerical kernels are compiled, and the small pieces that they share.

Kernels release the GIL and are cached on disk. They spell out their loops, because array expressions
multiply numba's compile time. numba's cache does not see a change to a kernel in another file: after editing
this one, delete the ``__pycache__`` folders. A kernel writes only to the arrays named `out` and `state`, or to
those that its docstring says it fills.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Kernel = Callable[..., Any]

_compile: Any = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_ALIASED = 1e-10  # share of a column's spread that the columns before it must leave unexplained


def _cached(function: Kernel, fastmath: set[str]) -> Kernel:
    try:
        return _compile(function, cache=True, fastmath=fastmath)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return _compile(function, fastmath=fastmath)


def kernel(function: Kernel) -> Kernel:
    """Compile with sums in their written order, so that equal rows give equal results."""
    return _cached(function, {"contract"})


def reducing_kernel(function: Kernel) -> Kernel:
    """Compile with leave to reorder sums, which lets them use vector instructions."""
    return _cached(function, {"contract", "reassoc"})


def inlined(function: Kernel) -> Kernel:
    """Compile a helper of one person's arithmetic into the loops that call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True, fastmath={"contract"})


@intrinsic
def _low_bits_as_exponent(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(types.int64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), arguments[0].type)

    return types.float64(types.float64), generate


@inlined
def exp(x: float) -> float:
    """exp to the last digit or two, for x within +-700.

    A loop that calls the C library's exp cannot use vector instructions. This one writes x as k ln 2 + r, and
    multiplies the Taylor series of exp(r) by 2^k.
    """
    x = -700.0 if x < -700.0 else x
    x = 700.0 if x > 700.0 else x
    rounder = 1.5 * 2.0**52 + 1023  # adding it leaves the biased exponent in the low bits
    biased = x * 1.4426950408889634 + rounder
    whole = biased - rounder
    r = x - whole * 0.6931471803691238 - whole * 1.9082149292705877e-10  # ln 2, in two parts
    high = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600))))
    middle = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    r4 = (r * r) * (r * r)
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6))) + r4 * (middle + r4 * high)
    return series * _low_bits_as_exponent(biased)  # type: ignore[call-arg]


@reducing_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def combine(matrix: Floats, columns: Integers, coefficients: Floats, out: Floats) -> None:
    """out = the chosen rows of `matrix` (terms by persons) times the coefficients, in a fixed order."""
    for i in range(len(out)):
        out[i] = 0.0
    for j in range(len(columns)):
        column, coefficient = matrix[columns[j]], coefficients[j]
        for i in range(len(out)):
            out[i] += coefficient * column[i]


@reducing_kernel
def gram(matrix: Floats, columns: Integers, weights: Floats) -> Floats:
    """The weighted cross-products of the chosen rows of `matrix`.

    Tiles stay in the cache, and each pass over a row serves four products. BLAS would be as fast only for many
    terms, and its threads would make the sums depend on the machine's cores.
    """
    p, n = len(columns), len(weights)
    products, weighted = np.zeros((p + 3, p)), np.zeros((4, 512))
    for first in range(0, n, 512):
        last = first + 512 if first + 512 < n else n
        tile = weights[first:last]
        for j in range(p):
            column = matrix[columns[j]][first:last]
            for i in range(len(tile)):
                weighted[j % 4, i] = tile[i] * column[i]
            for k in range(j + 1 if j % 4 == 3 or j == p - 1 else 0):
                column, a, b, c, d = matrix[columns[k]][first:last], 0.0, 0.0, 0.0, 0.0
                for i in range(len(column)):
                    a, b = a + column[i] * weighted[0, i], b + column[i] * weighted[1, i]
                    c, d = c + column[i] * weighted[2, i], d + column[i] * weighted[3, i]
                for row, total in enumerate((a, b, c, d)):
                    products[j - j % 4 + row, k] += total
    for j in range(p):
        for k in range(j):
            products[k, j] = products[j, k]
    return products[:p]


@kernel
def factorize(matrix: Floats, scale: Floats) -> tuple[Floats, int]:
    """The factors LDL', and the first column whose pivot vanishes beside the diagonal of `scale`, or -1."""
    factor = matrix.copy()
    for j in range(len(factor)):
        if not factor[j, j] > _ALIASED * scale[j, j]:
            return factor, j
        for i in range(j + 1, len(factor)):
            ratio = factor[j, i] / factor[j, j]
            for k in range(i, len(factor)):
                factor[i, k] -= ratio * factor[j, k]
            factor[i, j] = ratio
    return factor, -1


@kernel
def solve(factor: Floats, right: Floats, out: Floats) -> None:
    """Solve a system from the factors of `factorize`."""
    for i in range(len(right)):
        out[i] = right[i]
        for j in range(i):
            out[i] -= factor[i, j] * out[j]
    for i in range(len(right) - 1, -1, -1):
        out[i] /= factor[i, i]
        for j in range(i + 1, len(right)):
            out[i] -= factor[j, i] * out[j]
