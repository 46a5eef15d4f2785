"""What can change how hazard ratios are estimated: strata, clusters, sampling weights, a period, and the hazard."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort
from prsladder.errors import DataError, InputError, warn
from prsladder.survival.compiled import Floats, Integers

HAZARDS = ("cause-specific", "subdistribution")
_FEW_CLUSTERS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class HazardOptions:
    """The arrays have a value per person. Strata and clusters are numbered from 0."""

    strata: Integers | None = None
    cluster: Integers | None = None
    weights: Floats | None = None
    period: tuple[float, float] | None = None
    subdistribution: bool = False

    @property
    def is_robust(self) -> bool:
        """Whether the partial likelihood is no true likelihood, so that errors and tests need the sandwich."""
        return self.cluster is not None or self.weights is not None or self.subdistribution

    @property
    def is_plain(self) -> bool:
        return not self.is_robust and self.strata is None and self.period is None


def column_of(name: str, given: Any, cohort: Cohort) -> pd.Series:
    """A column of the cohort by its name, or one value per person or per row of the table that it was made from."""
    if isinstance(given, str):
        return cohort.data[arguments.choice(name, given, cohort.data.columns)]
    if hasattr(given, "__len__") and len(given) == len(cohort.data) + len(cohort.excluded) > len(cohort.data):
        return arguments.per_person(name, given, len(given), "one value").iloc[cohort.source_rows]
    return arguments.per_person(name, given, len(cohort.data), "one value")


def families(ids: pd.Series, pairs: pd.DataFrame) -> Integers:
    """A number per id, which persons share if a chain of `pairs` links them. Its first two columns are ids."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if pairs.shape[1] < 2:
        raise InputError("A table of related pairs needs the two ids in its first two columns.")
    pairs = pairs.iloc[:, :2].dropna().convert_dtypes()  # a missing id turned whole numbers into floats
    codes, distinct = pd.factorize(
        pd.concat([c.astype(str) for c in (ids, pairs.iloc[:, 0], pairs.iloc[:, 1])])
    )
    own, first, second = np.split(codes, [len(ids), len(ids) + len(pairs)])
    if len(pairs) and codes[len(ids) :].min() >= len(ids):
        raise DataError("No id in the table of related pairs is an id of the persons. Check the table's ids.")
    links = coo_array((np.ones(len(pairs)), (first, second)), shape=(len(distinct),) * 2)
    return connected_components(links, directed=False)[1][own]


def _clusters(given: Any, cohort: Cohort) -> Integers:
    """A person without a cluster is one."""
    if isinstance(given, pd.DataFrame):
        given = families(cohort.data["id"], given)
    codes = pd.factorize(column_of("cluster", given, cohort))[0]
    codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    if 2 * np.bincount(codes).max() > len(codes):
        raise DataError(
            "One value of `cluster` holds most persons, so there are no robust errors. "
            "If it means no family, as 0 does in PLINK, make it a missing value."
        )
    if codes.max() + 1 < _FEW_CLUSTERS:
        warn(
            f"`cluster` has fewer than {_FEW_CLUSTERS} clusters, so robust errors are too small. Use `strata`."
        )
    return codes


def _weights(given: Any, cohort: Cohort) -> Floats:
    weights = pd.to_numeric(column_of("weights", given, cohort), errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise DataError(
            "`weights` must be a positive number for every person of the cohort. "
            "Fill in its column, or leave out the persons who have none."
        )
    return weights


def _period(given: Any, design: str) -> tuple[float, float]:
    if len(ends := arguments.listed(given)) != 2:
        raise InputError(
            f"`period` must be a start and an end, such as [0, 3], not {arguments.shown(given)}."
        )
    if design == "index":
        raise InputError(
            "`period` is time since diagnosis, on which the design 'index' does not run. Use 't1'."
        )
    start = arguments.number("the start of period", ends[0], ends="[)")
    return start, arguments.number("the end of period", ends[1], start, ends="(]")


def checked_options(
    cohort: Cohort, design: str, *, strata: Any, cluster: Any, weights: Any, period: Any, hazard: Any
) -> HazardOptions:
    return HazardOptions(
        strata=None
        if strata is None
        else pd.factorize(column_of("strata", strata, cohort), use_na_sentinel=False)[0],
        cluster=None if cluster is None else _clusters(cluster, cohort),
        weights=None if weights is None else _weights(weights, cohort),
        period=None if period is None else _period(period, design),
        subdistribution=arguments.choice("hazard", hazard, HAZARDS) == "subdistribution",
    )
