"""What a development study shows of each score, in sentences that claim no more than the tests support."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prsladder import tables
from prsladder.report.findings import Findings, ResultRow, each_row, percentile
from prsladder.report.prose import bullet, plural, sentences, series, strong
from prsladder.report.sections.common import hazard_change
from prsladder.report.sections.score_effects import period_in_words
from prsladder.report.significance import SIGNIFICANCE, holm, p_of_interval

_MOST_VERDICTS = 4  # more do not fit on the first page
_CHANGE_THE_HAZARD_RATIO = ("strata", "weights", "period")
BELOW_ONE = (
    "A hazard ratio below 1 is unexpected of a risk score. Check that its effect alleles are not flipped. "
    "Index event bias can also cause it, as everyone here was selected by a first diagnosis."
)


@dataclass(frozen=True)
class Evidence:
    """One score's results in the full model.

    `adjusted_p` is that of its test, adjusted over the scores. The other three tests are adjusted together
    over all scores, and `also_clear` names those that remain significant.
    """

    score: str
    effect: ResultRow
    test: ResultRow
    adjusted_p: float
    competing: ResultRow
    proportionality: ResultRow
    gain: ResultRow
    also_clear: set[str]

    @property
    def is_clear(self) -> bool:
        return self.adjusted_p < SIGNIFICANCE


def auc_gain(f: Findings, score: str) -> ResultRow:
    """What a score adds to the AUC at the last horizon, from the two models' rows where the pair has none."""
    models, horizon = (f.full_model, f.without(score)), f.horizons[-1:]
    pair = f.row(tables.DISCRIMINATION_PAIRS, full=models[0], reduced=models[1], horizon=horizon)
    if pair.has("full"):
        return pair
    after, before = (f.row(tables.DISCRIMINATION_MODELS, model=m, horizon=horizon)["auc"] for m in models)
    return ResultRow({"delta_auc": after - before})


def weigh(f: Findings) -> list[Evidence]:
    def of_scores(name: str) -> list[ResultRow]:
        return [f.row(name, model=f.full_model, term=score) for score in f.scores]

    effects = of_scores(tables.LADDER_COEFFICIENTS)
    nested = [f.row(tables.LADDER_TESTS, full=f.full_model, reduced=f.without(s)) for s in f.scores]
    tests = [test if test.has("p_value") else wald for test, wald in zip(nested, effects, strict=True)]
    competing = of_scores(tables.LADDER_COMPETING_COEFFICIENTS)
    proportionality = of_scores(tables.PROPORTIONAL_HAZARDS)
    gains = [auc_gain(f, score) for score in f.scores]
    secondary = {
        "competing": [row["p_value"] for row in competing],
        "proportionality": [row["p_value"] for row in proportionality],
        "gain": [p_of_interval(row, "delta_auc") for row in gains],
    }
    made = {name: p for name, p in secondary.items() if not np.isnan(p).all()}
    clear = holm(np.ravel(list(made.values()))).reshape(len(made), len(f.scores)) < SIGNIFICANCE
    adjusted = holm([test["p_value"] for test in tests])
    return [
        Evidence(
            score=score,
            effect=effects[i],
            test=tests[i],
            adjusted_p=adjusted[i],
            competing=competing[i],
            proportionality=proportionality[i],
            gain=gains[i],
            also_clear={name for name, flags in zip(made, clear, strict=True) if flags[i]},
        )
        for i, score in enumerate(f.scores)
    ]


def verdicts(f: Findings, evidence: list[Evidence]) -> Iterator[str]:
    """A bullet for each score; of many scores, for those with the strongest evidence."""
    described = evidence
    if len(evidence) > _MOST_VERDICTS:
        notable = [each for each in evidence if each.is_clear or each.also_clear]
        described = sorted(notable, key=lambda each: np.nan_to_num(each.adjusted_p, nan=1))[:_MOST_VERDICTS]
    yield from (bullet(_verdict(f, each)) for each in described)
    if rest := [each for each in evidence if each not in described]:
        yield bullet(_the_rest(f, rest, "other " if described else ""))
    if any(each.effect["hr"] < 1 and each.test["p_value"] < SIGNIFICANCE for each in evidence):
        yield BELOW_ONE


def _the_rest(f: Findings, rest: list[Evidence], other: str) -> str:
    clear = [f.score(each.score) for each in rest if each.is_clear]
    otherwise = [f.score(each.score) for each in rest if each.also_clear and not each.is_clear]
    unclear = [each for each in rest if each.test.has("p_value") and not (each.is_clear or each.also_clear)]
    noun = plural("score", len(unclear))
    untested = [f.score(each.score) for each in rest if not each.test.has("p_value")]
    return sentences(
        clear and f"Information is also added by {series(clear)}.",
        otherwise and f"Other tests than that of the hazard ratio are significant for {series(otherwise)}.",
        unclear
        and f"{strong(f'For {len(unclear)} {other}{noun} there is no clear evidence')} of an association "
        f"with {f.event()}, once the number of scores is allowed for.",
        untested and f"No test can be shown for {series(untested)}.",
    )


def _verdict(f: Findings, found: Evidence) -> str:
    name = f.score(found.score, opening=True)
    if not (found.effect.has("hr") and found.test.has("p_value")):
        return f"{strong(name + ':')} its hazard ratio {found.effect.why_not('hr')}."
    numbers = f"hazard ratio {found.effect.estimate('hr')}, {found.test.p()}"
    others = [_change_over_time(f, found), _competing(f, found), _ranking(f, found)]
    if found.is_clear:
        return sentences(
            strong(f"{name} adds information."),
            f"One standard deviation (SD) higher goes with {hazard_change(found.effect)} of {f.event()}: "
            f"{numbers}.",
            _reversal(f, found),
            *others,
            _in_absolute_terms(f, found),
        )
    if headline := _other_finding(f, found):
        return sentences(strong(headline), f"For {f.event()} over all follow-up: {numbers}.", *others)
    claim = f"is associated with the hazard of {f.event()}" if any(others) else "adds information"
    alone = f.row(tables.LADDER_TESTS, full=found.score, reduced=f.base_model)
    detectable = (f.facts.detectable_hr or {}).get(found.score)
    by_chance = found.test["p_value"] < SIGNIFICANCE
    return sentences(
        strong(f"No clear evidence that {f.score(found.score)} {claim}:"),
        f"{numbers}.",
        by_chance
        and f"With {len(f.scores)} scores tested that may be chance "
        f"(adjusted {ResultRow({'p_value': found.adjusted_p}).p()}).",
        *others,
        alone["p_value"] < SIGNIFICANCE / len(f.scores)
        and f"Added to the base model alone, it is associated ({alone.p()}).",
        detectable
        and not by_chance
        and f"The study had 80% power to detect a hazard ratio of {detectable:.2f} (or {1 / detectable:.2f}) "
        "per SD, so a smaller effect could have been missed.",
    )


def _other_finding(f: Findings, found: Evidence) -> str:
    """The verdict on a score whose average hazard ratio is unclear, but which another test shows to matter."""
    if "proportionality" in found.also_clear:
        return f"The effect of {f.score(found.score)} changes over time."
    name = f.score(found.score, opening=True)
    if "competing" in found.also_clear:
        return f"{name} is associated with {f.event('competing')}, but not clearly with {f.event()} itself."
    if "gain" in found.also_clear and found.gain["delta_auc"] > 0:
        return f"{name} improves prediction, although its hazard ratio is not clearly different from 1."
    return ""


def _change_over_time(f: Findings, found: Evidence) -> str:
    if not found.proportionality["p_value"] < SIGNIFICANCE:
        return ""
    periods = [row for row in each_row(f.rows(tables.PERIOD_COEFFICIENTS, term=found.score)) if row.has("hr")]
    ratios = [f"{row.number('hr')} {period_in_words(f, row)}" for row in periods]
    origin = "entry" if f.facts.design and f.facts.design.hazard_ratios == "index" else "diagnosis"
    return sentences(
        f"Its test rejects proportional hazards ({found.proportionality.p()}), so that figure is an average.",
        len(ratios) > 1 and f"By time since {origin}, the hazard ratio is {series(ratios)}.",
    )


def _competing(f: Findings, found: Evidence) -> str:
    if not (found.competing["p_value"] < SIGNIFICANCE and found.competing.has("hr")):
        return ""
    return f"Its hazard ratio for {f.event('competing')} is {found.competing.estimate('hr')}, " + (
        f"which by itself {'lowers' if found.competing['hr'] > 1 else 'raises'} the risk of {f.event()}."
        if "competing" in found.also_clear
        else "which may be chance among so many tests."
    )


def _ranking(f: Findings, found: Evidence) -> str:
    """The gain in AUC, where its interval qualifies the verdict. A bare estimate supports no claim."""
    gain = found.gain
    if not gain.has("delta_auc", "delta_auc_lower", "delta_auc_upper"):
        return ""
    change = gain.estimate("delta_auc", 3, signed=True)
    if gain["delta_auc_lower"] > 0:
        return "" if found.is_clear else f"It raises the AUC: {change}."
    if not found.is_clear:
        return ""
    if gain["delta_auc_upper"] < 0:
        return f"Even so, it lowers the AUC: {change}."
    return f"Whether it improves the ranking of persons is uncertain: the AUC changes by {change}."


def _reversal(f: Findings, found: Evidence) -> str:
    alone = f.row(tables.LADDER_COEFFICIENTS, model=found.score, term=found.score)
    if not (alone["p_value"] < SIGNIFICANCE and (alone["hr"] - 1) * (found.effect["hr"] - 1) < 0):
        return ""
    return f"Added to the base model alone, it points the other way: {alone.estimate('hr')}."


def _in_absolute_terms(f: Findings, found: Evidence) -> str:
    """Standardized risks, only where they come from the very model whose hazard ratio was quoted."""
    risks = f.rows(tables.STANDARDIZED_RISK_RISKS, score=found.score, model=f.full_model)
    design, ladder = f.facts.design, f.plan["ladder"]
    plain = not any(map(ladder.get, _CHANGE_THE_HAZARD_RATIO)) and ladder.get("hazard") != "subdistribution"
    proportional = not found.proportionality["p_value"] < SIGNIFICANCE
    if risks.empty or not (plain and proportional and design and design.risks == design.hazard_ratios):
        return ""
    for _, at_time in reversed(list(risks.sort_values("prob").groupby("time"))):
        rows = each_row(at_time)
        low, high = rows[0], rows[-1]
        if low.has("risk") and high.has("risk") and low["prob"] < high["prob"]:
            return (
                f"The modelled risk within {f.duration(low['time'])} of diagnosis is {low.percent('risk')} at "
                f"the score’s {percentile(low['prob'])} percentile and {high.percent('risk')} at its "
                f"{percentile(high['prob'])}."
            )
    return ""
