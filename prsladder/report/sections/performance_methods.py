"""The methods of performance, of allowing for censoring, and of internal validation."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.assess.plan import CROSS_VALIDATION, n_repeats
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, sentences, series
from prsladder.report.sections import authors, usefulness
from prsladder.report.sections.comparators import comparator_methods
from prsladder.report.sections.recalibration import recalibration_methods
from prsladder.report.sources import cite
from prsladder.study.release.facts import ValidationFacts

_DESIGNS = {
    "t1": "The models’ time runs from diagnosis.",
    "t1_entry": "The models’ time runs from diagnosis, with added terms for being a prevalent case and "
    "for the time from diagnosis to entry.",
    "index": "The models’ time runs from entry, with separate baseline hazards for incident and "
    "prevalent cases, and terms for age at entry and for the time from diagnosis to entry.",
}


def performance_methods(f: Findings) -> Iterator[Content]:
    if tables.DISCRIMINATION_MODELS not in f.results:
        return
    yield heading("Performance and validation", "methods-performance")
    yield sentences(
        f"We assessed the predicted risks at {series(map(f.duration, f.horizons))} after {f.origin}.",
        f"The measures are the time-dependent AUC {cite('blanche')} and the Brier score {cite('gerds')}.",
        f.competing and f"A person whose follow-up ended in {f.event('competing')} counts as a non-case.",
        tables.CONCORDANCE_MODELS in f.results
        and f"Harrell’s C {cite('harrell')} uses the follow-up to each horizon.",
        f.shows(tables.CONCORDANCE_MODELS, "uno_c")
        and f"Uno’s C {cite('uno')} weights its pairs so that it depends less on the pattern of censoring.",
        _censoring(f),
        "Calibration was assessed by "
        + (
            f"the observed over the mean predicted risk {cite('geloven')}, "
            if f.shows(tables.CALIBRATION_MODELS, "oe_risk_ratio")
            else ""
        )
        + f"observed against expected events and the calibration slope {cite('crowson')}"
        + (
            f", and in up to {f.facts.calibration_groups} groups of predicted risk"
            if tables.CALIBRATION_GROUPS in f.results
            else ""
        )
        + ".",
        tables.CALIBRATION_CURVE in f.results and _calibration_curve(f),
    )
    yield sentences(comparator_methods(f), recalibration_methods(f))
    yield sentences(
        tables.THRESHOLDS_PAIRS in f.results
        and f"Net reclassification is categorical, and given apart for events and non-events {cite('kerr')}.",
        tables.NET_BENEFIT_MODELS in f.results and f"Decision curves show net benefit {cite('vickers')}.",
        tables.PREDICTIVENESS_MODELS in f.results
        and f"Total gain, explained variation and their partial forms {cite('sachs')}, for "
        f"{usefulness.tails(f)}, were computed after a logistic recalibration, so that an overconfident "
        "model gains nothing.",
        f.shows(tables.PREDICTIVENESS_PAIRS, "delta_ptg_p_value")
        and "Pre-specified pairs were compared by a permutation test that swaps the two models’ "
        "percentiles of risk.",
    )
    yield from authors.supplied(f.reporting, threshold_rationale="Choice of thresholds")
    yield _validation(f)


def _censoring(f: Findings) -> str:
    if f.facts.censoring != "conditional":
        strata = ", estimated separately for incident and prevalent cases" if f.facts.censoring_strata else ""
        return f"Each person was weighted by the inverse of the Kaplan–Meier probability of not being censored{strata}."
    return sentences(
        "censoring" not in f.plan and "A score test showed that censoring depended on the predictors.",
        "A person who was censored before a horizon counted as a fraction of a case, by their risk over the "
        f"remaining time {cite('li')}.",
        "That risk came from cause-specific working models with all predictors, a spline of age, and effects that "
        "could differ between three periods. They were fitted to the evaluated persons, apart from the models "
        "under test, and the intervals allow for them. Both C statistics then estimate that of complete follow-up.",
    )


def _calibration_curve(f: Findings) -> str:
    if f.facts.censoring == "conditional":
        model, causes = "a logistic model of those fractions", ""
    else:
        model, causes = "a Cox model", ", fitted for each cause and combined" if f.competing else ""
    return (
        f"The smooth calibration curve is {model} on a spline of the predicted risk {cite('austin')}{causes}."
    )


def _validation(f: Findings) -> str:
    plan = f.facts.validation
    if f.kind == "external":
        return "Standard errors treat the models as fixed, as they are for new persons."
    if not plan:
        return "No internal validation was run: all estimates of performance are apparent."
    refitted = f"every model was refitted on each of {plan.n_boot} bootstrap samples."
    if plan.correction == CROSS_VALIDATION:
        correction = sentences(
            "correction" not in f.plan["validation"]
            and "With so few events per coefficient, the bootstrap would leave some optimism.",
            f"Performance was corrected by tenfold cross-validation, repeated {n_repeats(plan.n_boot)} times.",
            f"In addition, {refitted}",
        )
    else:
        correction = (
            f"For internal validation, {refitted} The mean excess of its performance in the sample over that in the "
            f"whole cohort (the optimism) was subtracted from the apparent estimate {cite('harrell')}."
        )
    return sentences(
        correction,
        _intervals(f, plan),
        tables.STABILITY_MODELS in f.results
        and f"The same refits measure the stability of the risks {cite('riley')}.",
    )


def _intervals(f: Findings, plan: ValidationFacts) -> str:
    if plan.interval == "none":
        return "No intervals were computed for corrected estimates."
    if plan.interval == "two-stage":
        return f"Intervals are percentiles of a two-stage bootstrap with {plan.n_inner} inner samples {cite('noma')}."
    return sentences(
        "A corrected measure of one model takes the width of its interval from the apparent estimate’s influence "
        + (
            "function, widened for the variation of the optimism."
            if plan.correction == CROSS_VALIDATION
            else "function."
        ),
        "The standard error of a difference between models, a calibration slope or an observed-to-expected ratio is "
        "the standard deviation of its optimism over the bootstrap samples."
        if f.shows(tables.DISCRIMINATION_PAIRS, "delta_auc_se")
        else "Differences between models and measures of calibration get no interval in this way.",
        plan.correction == CROSS_VALIDATION
        and "Those of differences and slopes were widened in the same way.",
    )
