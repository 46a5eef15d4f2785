"""Pairs of models, and the tests between nested ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import InputError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.survival.intervals import chi_square_p

Pairs = Iterable[Sequence[str]] | None


def checked_pairs(pairs: Any, models: Sequence[str]) -> list[tuple[str, str]]:
    """The given (full, reduced) pairs. One bare pair stands for a list of one."""
    if isinstance(pairs, Mapping):
        pairs = list(pairs.values())
    given = arguments.listed(np.asarray(pairs).tolist() if getattr(pairs, "ndim", 0) == 2 else pairs)
    checked: list[tuple[str, str]] = []
    for pair in [given] if given and all(isinstance(name, str) for name in given) else given:
        if len(names := arguments.listed(pair)) != 2:
            raise InputError(f"Each of `pairs` must be two model names, (full, reduced), not {pairs!r}.")
        full, reduced = (arguments.choice("each name in pairs", name, models) for name in names)
        if full == reduced:
            raise InputError(f"`pairs` compares '{full}' with itself. The two names must differ.")
        if (full, reduced) in checked:
            raise InputError(f"`pairs` has ('{full}', '{reduced}') twice. List each pair once.")
        checked.append((full, reduced))
    return checked


def compare_ladder(ladder: Ladder, pairs: Pairs = None) -> pd.DataFrame:
    """Test whether the scores or blocks that a full model adds improve on a nested, reduced one.

    ``chisq = 2 (loglik_full - loglik_reduced)`` has one degree of freedom per added coefficient, and concerns the
    cause-specific hazard of T2. It is the test of added information (Pepe et al. 2013); `delta_aic` and
    `delta_concordance`, full minus reduced, only describe. P-values are not adjusted for multiplicity.

    Where the ladder's errors are robust, `chisq` is the robust Wald statistic of the added coefficients.

    `pairs` lists (full, reduced) model names, and defaults to every nested pair.
    """
    table, spec = require_ladder(ladder).table.set_index("model"), ladder.spec
    checked = spec.nested_pairs() if pairs is None else checked_pairs(pairs, spec.names)
    for name, other in checked:
        if not spec.is_nested(name, other):
            raise InputError(
                f"'{other}' is not nested in '{name}'. Put the full model first, with all terms of the other."
            )
    full, reduced = [pair[0] for pair in checked], [pair[1] for pair in checked]
    found = [ladder.estimates[name].test_against(ladder.estimates[other]) for name, other in checked]
    chisq, df = np.array([test[0] for test in found], float), np.array([test[1] for test in found], int)

    def gain(column: str) -> np.ndarray:
        return table[column][full].to_numpy() - table[column][reduced].to_numpy()

    return pd.DataFrame(
        {
            "full": full,
            "reduced": reduced,
            "added": [spec.parse(a).added_to(spec.parse(b)).name for a, b in checked],
            "df": df,
            "chisq": chisq,
            "p_value": chi_square_p(chisq, df),
            "delta_aic": gain("aic"),
            "delta_concordance": gain("concordance"),
        }
    )
