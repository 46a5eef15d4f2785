"""The methods, written from what the analysis records that it did."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, percentile, recorded
from prsladder.report.prose import bullet, heading, sentences, series, strong
from prsladder.report.sections import (
    authors,
    estimation,
    incomplete,
    population,
    score_effects,
    screen,
    transport,
)
from prsladder.report.sections.performance_methods import performance_methods
from prsladder.report.sections.preparation import preparation
from prsladder.report.sources import cite

_DESIGNS = {
    "t1": "The models’ time runs from diagnosis.",
    "t1_entry": "The models’ time runs from diagnosis, with added terms for being a prevalent case and "
    "for the time from diagnosis to entry.",
    "index": "The models’ time runs from entry, with separate baseline hazards for incident and "
    "prevalent cases, and terms for age at entry and for the time from diagnosis to entry.",
}


def methods(f: Findings) -> Iterator[Content]:
    yield from authors.aims(f)
    yield from authors.population(f)
    yield entry(f)
    yield from authors.genetics(f)
    yield from authors.variables(f)
    yield heading("Models", "models")
    yield from models(f)
    yield from _tests(f)
    yield from _risks(f)
    yield from performance_methods(f)
    yield from disclosure(f)


def entry(f: Findings) -> str:
    lag, days = f.plan["entry_lag"], f.plan.get("event_after_days")
    if f.plan["index"] == "diagnosis":
        start = "Persons entered at their first diagnosis."
    elif f.plan["prevalent"] == "drop":
        start = (
            "Only persons diagnosed after recruitment (incident cases) were analysed, from their diagnosis."
        )
    else:
        start = (
            "Persons diagnosed after recruitment (incident cases) entered follow-up at diagnosis. Those "
            f"diagnosed earlier (prevalent cases) entered at recruitment, if still free of {f.event()} "
            "(delayed entry)."
        )
    ends = [f.event(), f.event("competing"), "censoring"] if f.competing else [f.event(), "censoring"]
    before = "diagnosis" if f.plan["index"] == "diagnosis" else "diagnosis or recruitment"
    return sentences(
        start,
        days is not None and f"Records of the event up to {days} days after diagnosis were ignored.",
        lag > 0 and f"Nobody entered earlier than {f.duration(lag)} after diagnosis.",
        f"Follow-up ended at {series(ends, 'or')}, whichever came first.",
        f"Persons with {f.event()} at or before {before}, with no follow-up after entry, or with a "
        "missing value were excluded.",
    )


def _terms(f: Findings) -> str:
    curved = [
        f"{'age at diagnosis' if name == 'age_t1' else f.in_words(name)} ({df} degrees of freedom)"
        for name, df in f.facts.spline_df.items()
        if df > 1
    ]
    return sentences(
        f"Every model held {series(['age at diagnosis', *map(f.in_words, f.base_covariates)])}.",
        estimation.blocks(f),
        "Natural cubic splines, with outer knots at the 5th and 95th percentiles, were used for "
        f"{series(curved)}; other numeric terms were linear."
        if curved
        else "Numeric terms were linear.",
    )


def _design_uses(f: Findings) -> dict[str, str]:
    if f.kind == "pooled":
        planned = f.plan["ladder"]["design"]
        ratios, risks = (
            "t1" if planned == "auto" else planned,
            list(f.rows(tables.POOLED_SITES)["design"].dropna()),
        )
    else:
        design = recorded(f.facts.design)
        ratios, risks = design.hazard_ratios, [design.risks]
    uses = {ratios: "hazard ratios and tests"} | dict.fromkeys(filter(None, risks), "absolute risks")
    return uses | {ratios: "hazard ratios, tests and absolute risks"} if ratios in risks else uses


def models(f: Findings) -> Iterator[Content]:
    where = {
        "study": "We fitted",
        "external": "The developers fitted",
        "pooled": "Each development site fitted",
    }
    yield sentences(
        f"{where[f.kind]} a Cox proportional-hazards model {cite('cox')} for {estimation.which_models(f)}, on "
        f"the same persons and with Efron’s method for ties {cite('efron')}.",
        _terms(f),
        "Each score was standardized to mean 0 and SD 1 among those persons. No term was selected from the "
        "data, and nothing was done to balance persons with and without the event.",
        f.competing
        and f"A second model with the same terms was fitted for {f.event('competing')}; each cause-specific "
        f"model treats the other event as censoring {cite('putter')}.",
    )
    yield preparation(f)
    yield estimation.methods(f)
    yield score_effects.methods(f)
    yield from (section.methods(f) for section in (incomplete, population, screen))
    if f.kind == "external":
        yield sentences(
            _DESIGNS[recorded(f.facts.design).risks], "Nothing was refitted here.", *transport.adaptations(f)
        )
    else:
        for name, use in _design_uses(f).items():
            yield bullet(f"{strong(f'Time scale of {use}.')} {_DESIGNS[name]}")
    yield from authors.supplied(f.reporting, model_rationale="Choice of terms", fairness="Fairness")


def _tests(f: Findings) -> Iterator[Content]:
    if f.kind == "external":
        if tables.CASE_MIX_MODELS in f.results:
            yield f"We compared the cohorts by the mean and SD of each linear predictor {cite('debray')}."
    else:
        yield sentences(
            f"Nested models were compared by {estimation.test_name(f)}s, which are the tests of added "
            f"information {cite('pepe')}.",
            "All tests are two-sided and intervals are at 95%.",
            len(f.scores) > 1
            and f"The summary’s verdicts allow for the number of scores by Holm’s method {cite('holm')}; the tables’ "
            "p-values are unadjusted unless they say otherwise.",
            "The detectable hazard ratio is the one that a test at the 5% level would find with 80% power.",
            f"Proportional hazards were tested with scaled Schoenfeld residuals {cite('grambsch')}, and "
            f"overfitting was gauged by the heuristic shrinkage factor {cite('houwelingen')}.",
            tables.ENTRY_CHECK in f.results
            and "Quasi-independence of entry and exit was tested by the conditional Kendall’s tau "
            f"{cite('tsai')}.",
        )
    if tables.SUBGROUP_COUNTS in f.results:
        yield sentences(
            tables.SUBGROUP_COEFFICIENTS in f.results
            and "Hazard ratios were estimated within subgroups and compared by a test of interaction.",
            tables.SUBGROUP_DISCRIMINATION in f.results
            and "Performance in a subgroup is that of the whole cohort’s models, with no refitting and no "
            "correction.",
        )


def _risks(f: Findings) -> Iterator[Content]:
    if not {tables.CUMULATIVE_RISK_OVERALL_RISKS, tables.DISCRIMINATION_MODELS} & set(f.results):
        return
    yield heading("Absolute risks", "methods-risk")
    standardized = f.facts.standardized if tables.STANDARDIZED_RISK_RISKS in f.results else None
    yield sentences(
        f"Observed risks are Aalen–Johansen cumulative incidences {cite('aalen')}, and predicted risks "
        f"combine the two cause-specific models {cite('benichou')}."
        if f.competing
        else f"Observed risks are one minus the Kaplan–Meier estimate {cite('kaplan')}, and predicted risks "
        "come from each model’s baseline hazard.",
        f"An observed risk is given only while at least {f.plan['guards']['min_at_risk']} persons are at "
        "risk.",
        tables.CUMULATIVE_RISK_SMOOTH in f.results
        and "The curves of score groups come from a Poisson model of each hazard, with natural splines of the "
        "logarithm of time and of the score’s rank, and with at most one parameter for 20 events beyond the "
        "level and the score’s slope.",
        tables.CUMULATIVE_RISK_TEST in f.results
        and "Score groups were compared by the score test of a Cox model, a log-rank test that allows "
        "delayed entry.",
        tables.CUMULATIVE_RISK_TIME_LOST in f.results
        and f"Time lost is the area under the risk curve {cite('andersen')}.",
        standardized
        and f"Standardized risks {cite('gail')} set everyone’s score to its "
        f"{series(map(percentile, standardized.probs), 'or')} percentile and average the predictions"
        + (f", with intervals from {standardized.n_boot} bootstrap samples" if standardized.n_boot else "")
        + ".",
    )


def disclosure(f: Findings) -> Iterator[Content]:
    yield heading("Disclosure control and software", "disclosure")
    audit = f.facts.audit
    if f.kind == "pooled":
        yield (
            "Each site applied its own disclosure policy before its results left it, and only those "
            "results were pooled. A total is hidden when any of its parts is."
        )
    else:
        yield sentences(
            f.policy.describe(),
            f.policy.enabled
            and "Every table, figure and sentence here is drawn from the protected results alone.",
            f.policy.enabled
            and audit
            and audit.passed
            and "An audit by linear programming found that no hidden count can be worked out from the "
            "released numbers.",
            *f.facts.coarsened,
        )
    yield (
        f"The analysis used the Python package prsladder {f.manifest['versions']['prsladder']}, whose "
        f"statistical design is that of the R package of the same name {cite('klamer')}."
    )
