"""The engine's findings, and the tables that every measure makes of them. Interval rules are stated here."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from prsladder.assess.measure import Context, Quantity, Values
from prsladder.assess.optimism import REPLICATE_STATUS, mean_of_half
from prsladder.assess.plan import CROSS_VALIDATION, BootstrapPlan, n_repeats
from prsladder.assess.predictions import Predictions
from prsladder.assess.quantity_index import QuantityIndex
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.models.censoring import MARGINAL
from prsladder.models.replicates import DRAWS, Tally
from prsladder.results import Record, Result, result
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT, EVENT_FREE
from prsladder.survival.compiled import Floats
from prsladder.survival.intervals import ROUNDED_Z, on_logit_scale, wald, with_limits


@result
class Settings(Record):
    evaluation: str
    design: str
    horizons: list[float]
    min_events: int
    min_at_risk: int
    min_censoring_survival: float
    censoring: str
    censoring_strata: str | None
    validation: BootstrapPlan | None
    replicates: pd.DataFrame


@result
class MeasureResult(Result):
    """Base of the results of the ``assess_*`` functions. `topic` leads the names of its tables in a release."""

    topic: ClassVar[str]


def analytic_limits(
    quantity: Quantity, estimate: Floats, se: Floats, apparent: Floats
) -> tuple[Floats, Floats]:
    """An error of 0 gives no limits: no person of the sample could then change the estimate."""
    se = np.where(se > 0, se, np.nan)
    if quantity.scale == "logit":
        return on_logit_scale(estimate, se, ROUNDED_Z, se_at=apparent)
    return wald(estimate, se, ROUNDED_Z)


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """Arrays run by horizon, then model or pair, then threshold. A quantity over all follow-up has one horizon."""

    context: Context
    design: str
    guard: Guard
    plan: BootstrapPlan | None
    n_coefficients: list[int]  # per model
    n_persons: int
    stratified: bool
    by_horizon: list[tuple[Predictions, Sample]]
    apparent: Values
    errors: Values
    index: QuantityIndex
    tally: Tally = field(default_factory=dict)

    @property
    def horizons(self) -> list[float]:
        return [sample.outcomes.horizon for _, sample in self.by_horizon]

    @property
    def replicates(self) -> pd.DataFrame:
        status = self.tally.get("status", np.empty((0, len(REPLICATE_STATUS)))).astype(int)
        return pd.DataFrame(
            {
                "horizon": np.array(self.horizons[: len(status)]),
                **dict(zip(REPLICATE_STATUS, status.T, strict=True)),
            }
        )

    @property
    def settings(self) -> Settings:
        return Settings(
            evaluation=self.context.label,
            design=self.design,
            horizons=self.horizons,
            **asdict(self.guard),
            censoring=self.context.censoring,
            censoring_strata="t1_status" if self.stratified and self.context.censoring == MARGINAL else None,
            validation=self.plan,
            replicates=self.replicates,
        )

    @property
    def counts(self) -> pd.DataFrame:
        """The evaluated persons by their state at each horizon."""
        states = np.array([sample.state_counts for _, sample in self.by_horizon], int).reshape(-1, 4)
        names = {
            "n_events": EVENT,
            "n_competing": COMPETING,
            "n_censored": CENSORED,
            "n_event_free": EVENT_FREE,
        }
        n = states.sum(axis=1)
        columns = {"horizon": np.array(self.horizons), "n": n, "n_removed": self.n_persons - n}
        return pd.DataFrame(columns | {name: states[:, state] for name, state in names.items()})

    def _moments(self, name: str, quantity: Quantity, planned: int) -> tuple[Floats, Floats, Floats]:
        moments = self.tally.get(name, np.zeros((3, len(self.index.tabled))))
        used, total, squares = (self.index.view(row, quantity.name) for row in moments)
        mean = mean_of_half(total, used, planned)
        return (
            mean,
            np.sqrt(np.maximum(squares - total * mean, 0) / np.where(used > 1, used - 1, np.nan)),
            used,
        )

    def _bootstrap_optimism(self, quantity: Quantity) -> tuple[Floats, Floats, Floats]:
        return self._moments("moments", quantity, self.plan.n_boot if self.plan else 1)

    def _is_cross_validated(self, quantity: Quantity) -> bool:
        return self.plan is not None and self.plan.correction == CROSS_VALIDATION and not quantity.overall

    def optimism(self, quantity: Quantity) -> tuple[Floats, Floats, Floats]:
        """The mean optimism, its SD over the replicates or the repeats of cross-validation, and their number."""
        if self.plan and self._is_cross_validated(quantity):
            return self._moments("cross_validation", quantity, n_repeats(self.plan.n_boot))
        return self._bootstrap_optimism(quantity)

    def _standard_error(self, quantity: Quantity) -> Floats:
        missing = np.nan * self.apparent[quantity.name]
        apparent = self.errors.get(quantity.name, missing)
        if self.plan is None:
            return apparent
        if self.plan.interval == "none":
            return missing
        # A corrected estimate misses the model's true value by as much as this study's optimism misses the mean.
        of_optimism = self._bootstrap_optimism(quantity)[1]
        error = apparent if quantity.analytic and not quantity.of_pairs else of_optimism
        if not (self._is_cross_validated(quantity) and error.size) or quantity.scale == "log":
            return error  # a ratio of observed to expected has no optimism to speak of
        # The optimism of p coefficients is a sum of p terms, whose variance those errors leave out.
        of_models = replace(quantity, name=quantity.name.removeprefix("delta_"))
        if quantity.of_pairs and of_models.name == quantity.name:
            return error  # reclassification is no difference of two measures
        variance = (self.optimism(of_models)[0].swapaxes(1, -1) ** 2 / self.n_coefficients).swapaxes(1, -1)
        if quantity.of_pairs:
            return np.sqrt(error**2 + variance[:, [full for full, _ in self.context.pair_indices]])
        return np.sqrt(apparent**2 + variance)

    def _two_stage(self, quantity: Quantity, planned: int) -> tuple[Floats, Floats, Floats]:
        tabled = np.flatnonzero(self.index.tabled)
        span, shape = self.index.spans[quantity.name], self.index.shapes[quantity.name]
        draws = self.tally.get(DRAWS, np.full((1, len(tabled)), np.nan))[
            :, (tabled >= span.start) & (tabled < span.stop)
        ]
        if not draws.size:
            return np.empty(shape), np.empty(shape), np.empty(shape)
        draws = np.where(2 * np.isfinite(draws).sum(axis=0) >= planned, draws, np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # columns with no draw
            se = np.nanstd(np.exp(draws) if quantity.scale == "log" else draws, axis=0, ddof=1)
            lower, upper = np.nanquantile(draws, [0.025, 0.975], axis=0)
        return se.reshape(shape), lower.reshape(shape), upper.reshape(shape)

    def estimate(self, quantity: Quantity) -> Floats:
        """Corrected under a plan, and still on the quantity's own scale."""
        apparent = self.apparent[quantity.name]
        return (
            apparent
            if self.plan is None
            else np.clip(apparent - self.optimism(quantity)[0], *quantity.bounds)
        )

    def columns(self, quantity: Quantity) -> Values:
        """The estimate, its error and its limits."""
        apparent, estimate, plan = self.apparent[quantity.name], self.estimate(quantity), self.plan
        report = np.exp if quantity.scale == "log" else np.asarray
        if plan is not None and plan.interval == "two-stage":
            se, *limits = self._two_stage(quantity, plan.n_boot)
            if self._is_cross_validated(quantity):  # the draws lie about the bootstrap's corrected estimate
                shift = self._bootstrap_optimism(quantity)[0] - self.optimism(quantity)[0]
                limits = [limit + shift for limit in limits]
        else:
            se = self._standard_error(quantity)
            limits = list(analytic_limits(quantity, estimate, se, apparent))
            se = se * report(estimate) if quantity.scale == "log" else se
        se, lower, upper = (np.where(np.isnan(estimate), np.nan, values).ravel() for values in (se, *limits))
        bounded = report(np.clip(lower, *quantity.bounds)), report(np.clip(upper, *quantity.bounds))
        return with_limits(quantity.name, report(estimate).ravel(), se, bounded)

    def keys(self, of_pairs: bool | None = False, thresholds: Sequence[float] | None = None) -> pd.DataFrame:
        """The leading columns of a table with a row per horizon, model or pair (None: neither), and threshold."""
        labels: dict[str, Any] = {} if of_pairs is None else {"model": self.context.models}
        if of_pairs:
            labels = {
                side: [pair[place] for pair in self.context.pairs]
                for place, side in enumerate(("full", "reduced"))
            }
        shape = (
            len(self.by_horizon),
            len(next(iter(labels.values()), [0])),
            1 if thresholds is None else len(thresholds),
        )
        horizon, which, threshold = np.indices(shape).reshape(3, -1)
        n = np.array([sample.n for _, sample in self.by_horizon], int)[horizon]
        columns = {name: np.array(names, object)[which] for name, names in labels.items()}
        columns |= {
            "horizon": np.array(self.horizons)[horizon],
            "evaluation": np.full(len(n), self.context.label, object),
        }
        columns |= {} if thresholds is None else {"threshold": np.array(thresholds)[threshold]}
        return pd.DataFrame(columns | {"n": n, "n_removed": self.n_persons - n})

    def table(self, quantities: Sequence[Quantity], of_pairs: bool = False) -> pd.DataFrame:
        """The `models` or `pairs` element."""
        chosen = [q for q in quantities if q.of_pairs == of_pairs and q.tabled and not q.overall]
        columns = {name: values for quantity in chosen for name, values in self.columns(quantity).items()}
        return pd.concat([self.keys(of_pairs, chosen[0].thresholds), pd.DataFrame(columns)], axis=1)

    def optimism_table(self, quantities: Sequence[Quantity]) -> pd.DataFrame:
        """The `optimism` element: by horizon, then quantity. It has no rows without a plan."""
        by_threshold = any(quantity.thresholds for quantity in quantities)
        names = ["model", "full", "reduced", "horizon", *(["threshold"] if by_threshold else [])]
        parts = []
        tabled = [quantity for quantity in quantities if quantity.tabled]
        for quantity in tabled if self.plan else tabled[:1]:  # one is enough to give the columns
            keys = (
                pd.DataFrame({"model": self.context.models})
                if quantity.overall
                else self.keys(quantity.of_pairs, quantity.thresholds)
            )
            mean, sd, used = (values.ravel() for values in self.optimism(quantity))
            parts.append(
                keys.reindex(columns=names)
                .astype(dict.fromkeys(names[:3], object))
                .assign(
                    measure=f"log_{quantity.name}" if quantity.scale == "log" else quantity.name,
                    apparent=self.apparent[quantity.name].ravel(),
                    optimism=mean,
                    optimism_mcse=sd / np.sqrt(used),
                    n_boot_used=used.astype(int),
                )
            )
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        places = {horizon: place for place, horizon in enumerate(self.horizons)}
        table = table.sort_values(
            "horizon", key=lambda column: column.map(places), kind="stable", ignore_index=True
        )
        return table if self.plan else table[:0]

    def elements(self, quantities: Sequence[Quantity]) -> dict[str, Any]:
        """The elements that most results have."""
        return {
            "models": self.table(quantities),
            "pairs": self.table(quantities, of_pairs=True),
            "optimism": self.optimism_table(quantities),
            "settings": self.settings,
            "counts": self.counts,
        }
