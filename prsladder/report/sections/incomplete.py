"""The persons who lack a covariate, and the hazard ratios from multiple imputation."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.display import cells
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import ResultColumns, aligned, table
from prsladder.report.sections.estimation import imputes, ratio_note
from prsladder.report.sections.score_effects import of_kind
from prsladder.report.sources import cite

_GROUPS = {"everyone": "Everyone", "complete": "Complete", "incomplete": "Incomplete"}
_LARGE_DIFFERENCE = 0.1  # the usual bound for a standardized difference
_MOST_NAMED = 4


def what_was_imputed(f: Findings) -> str:
    """For the paragraph on exclusions."""
    if imputes(f):
        return (
            "For the hazard ratios and their tests alone, those who lacked only "
            "covariates were put back by imputation."
        )
    if f.facts.imputation:
        return f"{see('sec-imputation')} repeats the hazard ratios with the missing covariates imputed."
    return "Nothing was imputed."


def _overall_risk(f: Findings) -> str:
    for everyone in reversed(each_row(f.rows(tables.INCOMPLETE_RISKS, group="everyone"))):
        if everyone.has("risk"):
            complete = f.row(tables.INCOMPLETE_RISKS, group="complete", time=everyone["time"])
            return (
                f"Counting those who lack a covariate too, the risk of {f.event()} at "
                f"{f.after_diagnosis(everyone['time'])} is "
                f"{everyone.estimate('risk', 1, percent=True)}"
                + (f", against {complete.percent('risk')} without them." if complete.has("risk") else ".")
            )
    return ""


def caveat(f: Findings) -> str:
    """For the summary."""
    if imputes(f):
        lead = "The hazard ratios use imputed covariates; risks and performance rest on the persons with complete data."
    elif f.facts.imputation:
        lead = (
            f"More than 5% of the patients were left out for a missing covariate ({see('sec-imputation')})."
        )
    else:
        return ""
    return sentences(lead, _overall_risk(f))


def _label(f: Findings, variable: str) -> str:
    return (
        f"Age at diagnosis, {f.unit}"
        if variable == "age_t1"
        else f.label(variable) + (", SD" if variable in f.scores else "")
    )


def _three_digits(mean: float) -> str:
    return cells.format_number(mean, 0 if abs(mean) >= 100 else 1 if abs(mean) >= 10 else 2)


def comparison(f: Findings) -> Iterator[Content]:
    """Within the section on participants."""
    rows, risks = f.rows(tables.INCOMPLETE_COMPARISON), f.rows(tables.INCOMPLETE_RISKS, group="everyone")
    if not f.shows(tables.INCOMPLETE_COMPARISON, "standardized_difference"):
        return
    large = rows["variable"][rows["standardized_difference"].abs() > _LARGE_DIFFERENCE]
    names = [
        "age at diagnosis" if v == "age_t1" else f.score(v) if v in f.scores else f.in_words(v) for v in large
    ]
    has_risks = f.shows(tables.INCOMPLETE_RISKS, "risk")
    yield sentences(
        f"{see('tbl-incomplete')} compares the persons who lacked only covariates with those who had them all.",
        f"They differ by more than {_LARGE_DIFFERENCE} SD in "
        + (f"{series(names) or 'nothing'}." if len(names) <= _MOST_NAMED else f"{len(names)} variables."),
        has_risks and f"{see('tbl-incomplete-risks')} gives their risks.",
        _overall_risk(f),
    )
    column = ResultColumns(tables.INCOMPLETE_COMPARISON, rows)
    columns = [
        Column("Variable", [_label(f, variable) for variable in rows["variable"]]),
        Column("Complete", cells.formatted(rows, "mean_complete", _three_digits), "Mean"),
        Column("Incomplete", cells.formatted(rows, "mean_incomplete", _three_digits), "Mean"),
        column("standardized_difference"),
    ]
    note = "Among the persons who have each variable. A category shows only the size of its levels’ largest difference."
    yield table("incomplete", "Persons with complete and with incomplete covariates", columns, notes=[note])
    if has_risks:
        by_group = [
            ResultColumns(tables.INCOMPLETE_RISKS, risks).beside(
                f, tables.INCOMPLETE_RISKS, ["time"], group=group
            )
            for group in _GROUPS
        ]
        yield table(
            "incomplete-risks",
            f"Observed risk of {f.event()}, with and without the persons who lack a covariate",
            [
                Column("Time since diagnosis", [f.duration(time) for time in risks["time"]]),
                *(own("risk", f"{label}, %") for own, label in zip(by_group, _GROUPS.values(), strict=True)),
            ],
        )


def imputed_ratios(f: Findings) -> Iterator[Content]:
    """Beside the hazard ratios of the complete persons. Where the plan imputes, they are the main ones."""
    name, is_pooled = of_kind(f, tables.IMPUTED_COEFFICIENTS), f.kind == "pooled"
    if imputes(f) or name not in f.results:
        return
    rows = f.rows(name)
    plain = tables.POOLED_COEFFICIENTS if is_pooled else tables.LADDER_COEFFICIENTS
    complete = ResultColumns(plain, aligned(rows, f.rows(plain), ["model", "term"]))
    column = ResultColumns(name, rows)
    yield heading("Missing covariates", "imputation")
    yield (
        f"More than 5% of the patients lacked a covariate{' at one site or more' if is_pooled else ''}, and are not in "
        f"the models above. {see('tbl-imputation')} puts them back by multiple imputation."
    )
    columns = [
        Column("Score", [f.label(term) for term in rows["term"]]),
        complete("hr", "HR per SD", spanner="Complete persons"),
        column("hr", "HR per SD", spanner="Everyone, imputed"),
        column("p_value", spanner="Everyone, imputed"),
        column("n_sites" if is_pooled else "missing_information", spanner="Everyone, imputed"),
    ]
    notes = [
        "HR: hazard ratio in the full model.",
        "A site that lost 5% or fewer imputed nothing, and is not among the imputed estimates."
        if is_pooled
        else "Missing information: the share of an estimate’s variance that is due to the missing values.",
        ratio_note(f),
    ]
    yield table(
        "imputation", f"Hazard ratios of {f.event()} with missing covariates imputed", columns, notes=notes
    )


def methods(f: Findings) -> str:
    if not (imputes(f) or of_kind(f, tables.IMPUTED_COEFFICIENTS) in f.results):
        return ""
    facts = f.facts.imputation
    return sentences(
        f"Missing values of {series(map(f.in_words, facts.covariates))} were imputed {facts.n_imputations} times"
        if facts
        else "Missing covariates were imputed several times at each site",
        "by chained equations: numbers by predictive mean matching, and categories by multinomial logistic regression.",
        "The imputation model held the scores, the covariates, the age and, for each kind of event, its indicator and "
        f"its Nelson–Aalen cumulative hazard {cite('white')}. Estimates were combined "
        f"by Rubin’s rules {cite('rubin')}.",
        "This assumes that values are missing at random, given those variables.",
        imputes(f)
        and "The ladder’s hazard ratios and tests come from the imputed data. All other results, those by subgroup and "
        "period and the counts of persons among them, come from the persons with complete data.",
    )
