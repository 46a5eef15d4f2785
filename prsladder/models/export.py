"""A ladder without its persons, for validation at another biobank."""

import datetime
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from prsladder import __version__, arguments
from prsladder.cohort.rules import Rules
from prsladder.errors import DataError, InputError
from prsladder.models import export_file
from prsladder.models.coarse import coarse_limits, events_for_a_knot, merged_baseline, rounded_term
from prsladder.models.ladder import Ladder, headline, require_ladder
from prsladder.models.model import LIMIT_PERSONS, ModelSet, RiskModel, linear_predictors
from prsladder.models.recalibrated import Recalibration, fitter_of
from prsladder.models.terms import design_matrix, names_of
from prsladder.results import Record, result


@result
class ExportSettings(Record):
    min_cell_count: int
    design: str
    version: str
    date: datetime.date | None


@result
class Export(ModelSet[RiskModel]):
    """Models, rules and a few aggregates. Its printed form lists them for a disclosure review."""

    rules: Rules
    development: pd.DataFrame
    settings: ExportSettings

    _max_rows = None

    @property
    def design(self) -> str:
        return self.settings.design

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return export_file.write(self, self.rules, self.development, dict(self.settings))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned, readable JSON, which `load_export` reads."""
        file, text = arguments.path("path", path), json.dumps(self.to_dict(), indent=1, ensure_ascii=False)
        try:
            file.write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"The export cannot be written to {file.name}: {error.strerror}. Check the path."
            ) from None

    def holding(self, covariates: Sequence[str]) -> "Export":
        """The export with these covariates fixed at their development means, so that persons need not have them."""
        held = [
            arguments.choice("covariates", name, self.rules.covariates)
            for name in arguments.listed(covariates)
        ]
        levels = {name: levels for name, levels in self.rules.levels.items() if name not in held}
        models, shifts = zip(*(_hold(model, held) for model in self.models.values()), strict=True)
        return replace(
            self,
            models=dict(zip(self.models, models, strict=True)),
            spec=self.spec.without_variables(held),
            rules=replace(self.rules, covariates=list(levels), levels=levels),
            development=self.development.assign(lp_mean=self.development["lp_mean"] - np.array(shifts)),
        )

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield headline("Export", len(self.models), self.rules, self.design)
        yield ", ".join(f"{name}: {value}" for name, value in self.settings.items() if name != "design")
        for name in ("columns", "status_codes", "event_labels", "entry_lag", "prevalent"):
            yield f"{name}: {self.rules[name]}"
        yield self.rules.scores
        for name, levels in self.rules.levels.items():
            yield f"Covariate {name}: " + (
                "numeric" if levels is None else f"factor with levels {', '.join(levels)}"
            )
        for term in self.full_model.predictors:
            if term.spline is not None:
                yield f"Knots of {term.label}: {', '.join(f'{knot:.6g}' for knot in term.spline.knots)}"
        yield self.development.drop(columns="scores")
        for model in self.models.values():
            yield from model._blocks()


def _hold(model: RiskModel, held: list[str]) -> tuple[RiskModel, float]:
    """Move the held terms' mean contribution from the linear predictor into the baselines."""
    predictors = tuple(term for term in model.predictors if term.variable not in held)
    kept = np.isin(model.terms, names_of(predictors))
    shift = float((model.term_means - model.centre)[~kept] @ model.beta[~kept])
    strata = tuple(baseline.scaled(np.exp(shift)) for baseline in model.strata)
    competing = None if model.competing is None else _hold(model.competing, held)[0]
    arrays = model.beta[kept], model.centre[kept], model.term_means[kept]
    return RiskModel(model.name, model.design, predictors, *arrays, strata, competing), shift


def _require_common_values(ladder: Ladder, least: int) -> None:
    data, entry_terms = ladder.cohort.data, ladder.design != "t1"
    for name in [*ladder.cohort.covariates, *(["t1_status"] if entry_terms else [])]:
        counts = data[name].value_counts()
        if counts.min() < least and (len(counts) == 2 or isinstance(data[name].dtype, pd.CategoricalDtype)):
            cause = f"has fewer than {least} persons, whose outcomes its coefficient would show"
            remedy = (
                "Fit with the design 't1'."
                if name == "t1_status"
                else "Merge it with another, and fit again."
            )
            raise DataError(
                f"The value '{counts.idxmin()}' of '{name}' {cause}. {remedy}",
                f"A value of '{name}' {cause}. {remedy}",
            )
    if entry_terms and (data["t1_duration"] > data["t1_duration"].min()).sum() < least:
        raise DataError(
            f"Fewer than {least} persons have a t1_duration above the smallest. Fit with the design 't1'."
        )


def export_ladder(
    ladder: Ladder | Recalibration, min_cell_count: int = 10, decimals: int | Literal["auto"] | None = "auto"
) -> Export:
    """Reduce a ladder to what another biobank needs to validate it, and that holds no person.

    Each baseline keeps the event times between the follow-up limits, merged from the left into steps of at
    least `min_cell_count` events; tied events stay together, and a short last step joins the one before. Knots
    lie midway between steps, and the cumulative hazard is linear between them. The limits leave
    ``max(10, min_cell_count)`` persons outside. A covariate value held by fewer than `min_cell_count` persons
    is an error. The method is that of the R package prsladder.

    Where times are coarse, as in whole years, a knot midway between two of them would move half of a year's events
    past the horizon. So by default the knots then lie on the times themselves; ``decimals=None`` keeps R's. With a
    number of `decimals`, every knot and limit is a round number rather than a percentile or a mean of two persons.
    """
    ladder = ladder if isinstance(ladder, Recalibration) else require_ladder(ladder)
    least = arguments.whole("min_cell_count", min_cell_count)
    if decimals is None or (isinstance(decimals, str) and decimals == "auto"):
        return coarse_export(ladder, least, None, always_midway=decimals is None)
    return coarse_export(ladder, least, arguments.whole("decimals", decimals, -3, 6))


def coarse_export(
    ladder: Ladder | Recalibration, least: int, decimals: int | None, always_midway: bool = False
) -> Export:
    """A recalibration has only its baselines from this cohort, so its terms and their means stay as they came."""
    cohort, fits = ladder.cohort, list(ladder.models.values())
    fitter = fitter_of(ladder, cohort)
    terms = {term.variable: term for term in ladder.full_model.predictors}
    means = pd.Series(ladder.full_model.term_means.copy(), ladder.full_model.terms)
    if isinstance(ladder, Ladder):
        _require_common_values(ladder, least)
        terms = {variable: rounded_term(term, decimals) for variable, term in terms.items()}
        means[:] = design_matrix(list(terms.values()), fitter.variables).mean(axis=1)
    limits = coarse_limits(fitter, max(LIMIT_PERSONS, least), decimals)
    held_by = np.inf if always_midway else events_for_a_knot(fitter.intervals[1][fitter.state == 1], least)

    def reduce(fit: RiskModel, cause: int) -> RiskModel:
        risk_sets = fitter.risk_sets[cause - 1]
        deaths = risk_sets.accumulate(risk_sets.whole, risk_sets.whole.deaths)
        strata = tuple(
            merged_baseline(fit.name, *stratum, least, decimals, held_by)
            for stratum in zip(fit.strata, deaths, limits, strict=True)
        )
        term_means = means[fit.terms].to_numpy(copy=True)  # moved only by rounded spline knots
        centre = np.where(fit.centre == fit.term_means, term_means, fit.centre)
        competing = None if fit.competing is None else reduce(fit.competing, 2)
        predictors = tuple(terms[term.variable] for term in fit.predictors)
        return RiskModel(fit.name, fit.design, predictors, fit.beta, centre, term_means, strata, competing)

    development = pd.DataFrame(
        {"model": ladder.spec.names, "scores": [model.scores for model in ladder.spec]}
    )
    counts = {"n": len(cohort.data), "n_events": int((cohort.state == 1).sum())}
    return Export(
        {fit.name: reduce(fit, 1) for fit in fits},
        ladder.spec,
        cohort.rules,
        development.assign(**counts, **spread_of_predictors(fits, cohort.data)),
        ExportSettings(least, ladder.design, __version__, datetime.date.today()),
    )


def spread_of_predictors(models: Sequence[RiskModel], data: pd.DataFrame) -> dict[str, np.ndarray]:
    predictors = [pd.Series(values) for values in linear_predictors(models, data)]
    return {
        "lp_mean": np.array([lp.mean() for lp in predictors]),
        "lp_sd": np.array([lp.std() for lp in predictors]),
    }


def export_from_dict(stored: Any) -> Export:
    """The export that `to_dict` gave."""
    found, rules, development, settings = export_file.read(stored)
    return Export(found.models, found.spec, rules, development, ExportSettings(**settings))


def load_export(path: str | os.PathLike[str]) -> Export:
    """Read an export that `Export.save` wrote. The file is plain JSON, checked in full; it runs no code."""
    file = arguments.path("path", path)
    try:
        if file.stat().st_size > export_file.MAX_BYTES:
            raise ValueError(f"it is larger than {export_file.MAX_BYTES >> 20} MB")
        stored = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"The export {file.name} cannot be read: {cause}. Check the path, or copy the file again."
        ) from None
    return export_from_dict(stored)
