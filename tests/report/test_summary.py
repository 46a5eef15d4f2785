"""The first page says what the results support, and no more. Each case sets the results by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prsladder import read_release
from prsladder.phrases import mid_sentence
from prsladder.report.composition import SECTIONS
from prsladder.report.findings import Findings, ResultRow
from prsladder.report.significance import holm, p_of_interval
from tests.report.studies import exhibits, words
from tests.study.test_stored_files import STORED

NULL, CLEAR = (1.01, 0.8), (1.3, 1e-6)
FULL = "a+b"


def ratio(model, term, hr, p):
    return {"model": model, "term": term, "hr": hr, "hr_lower": hr / 1.1, "hr_upper": hr * 1.1, "p_value": p}


def interval(name, estimate, lower, upper):
    return {name: estimate, f"{name}_lower": lower, f"{name}_upper": upper}


def summary(a=NULL, alone=None, death=NULL, gain=(0.001, -0.002, 0.004), kind="study", fit=None, **tables):
    """The summary of a study of two scores, of which `b` does nothing. Ratios are (hazard ratio, p)."""
    stored = read_release(STORED / "first")
    models, at = ["base", "a", "b", FULL], {"horizon": 5.0, "evaluation": "optimism-corrected"}
    results = {
        "cohort_counts": [{"group": "all", "n": 5000, "n_events": 900, "n_competing": 400}],
        "ladder_coefficients": [
            ratio(FULL, "a", *a),
            ratio(FULL, "b", *NULL),
            ratio("a", "a", *(alone or a)),
        ],
        "ladder_competing_coefficients": [ratio(FULL, "a", *death), ratio(FULL, "b", *NULL)],
        "discrimination_models": [{"model": model, "auc": 0.6, **at} for model in models],
        "discrimination_pairs": [{"full": FULL, "reduced": "b", **at, **interval("delta_auc", *gain)}],
        "calibration_models": [{"model": FULL, "oe_ratio": 1.0, "slope": 0.97, **at, **(fit or {})}],
    } | tables
    facts = {
        "scores": ["a", "b"],
        "models": models,
        "main_models": models,
        "competing": True,
        "horizons": [5],
    }
    facts |= {"signs": {}, "pairs": [], "event_labels": {"event": "CAD", "competing": "Death"}}
    facts |= {"evaluation": "external" if kind == "external" else "optimism-corrected"}
    facts["design"] = {"requested": "t1", "hazard_ratios": "t1", "risks": "t1", "reason": ""}
    manifest = stored.manifest | {"kind": kind, "labels": {}, "facts": stored.manifest["facts"] | facts}
    frames = {name: pd.DataFrame(rows) for name, rows in results.items()}
    return words(SECTIONS[kind]["summary"](Findings(replace(stored, manifest=manifest, results=frames))))


def test_a_null_result_makes_no_claim():
    text = summary()
    assert "**No clear evidence that the a score adds information:** hazard ratio 1.01" in text
    assert not any(word in text for word in ("flipped", "proportional", "ranking", "observed to expected"))


def test_a_verdict_allows_for_the_number_of_scores():
    text = summary(a=(1.12, 0.03))
    assert "No clear evidence that the a score" in text and "may be chance (adjusted p = 0.06)" in text
    assert "**The a score adds information.**" in summary(a=(1.12, 0.02))


@pytest.mark.parametrize(
    ("gain", "said", "unsaid"),
    [
        ((-0.001, -0.006, 0.004), "improves the ranking of persons is uncertain", "lowers"),
        ((-0.01, -0.015, -0.005), "lowers the AUC: −0.010 (95% CI −0.015 to −0.005)", "uncertain"),
        ((-0.001, np.nan, np.nan), "a 30% higher hazard", "ranking"),
        ((0.03, 0.02, 0.04), "a 30% higher hazard", "ranking"),
    ],
)
def test_only_an_interval_supports_a_word_on_the_ranking(gain, said, unsaid):
    text = summary(a=CLEAR, gain=gain)
    assert said in text and unsaid not in text


def test_a_protective_risk_score_is_questioned():
    text = summary(a=(0.8, 1e-5))
    assert "a 20% lower hazard" in text and "alleles are not flipped" in text and "Index event bias" in text
    assert "flipped" not in summary(a=(0.98, 0.6))


@pytest.mark.parametrize(("average", "verdict"), [(CLEAR, "adds information."), (NULL, "changes over time.")])
def test_a_fading_effect_is_given_by_period(average, verdict):
    periods = [(0, 2, 1.8), (2, 5, 1.1), (5, np.inf, 0.7)]
    text = summary(
        a=average,
        proportional_hazards=[{"model": FULL, "term": "a", "p_value": 1e-4}],
        period_coefficients=[{"term": "a", "start": s, "end": e, "hr": hr} for s, e, hr in periods],
    )
    assert f"a score {verdict}**" in text and "No clear evidence that the a score" not in text
    assert "rejects proportional hazards (p < 0.001)" in text
    assert "1.80 up to 2 years, 1.10 from 2 to 5 years and 0.70 after 5 years" in text


def test_a_rejected_global_test_is_mentioned():
    assert "rejects proportional hazards (p = 0.01)" in summary(
        ladder_table=[{"model": FULL, "ph_p_value": 0.01}]
    )


@pytest.mark.parametrize("gain", [(0.02, 0.01, 0.03), (0.02, np.nan, np.nan)])
def test_a_score_that_acts_on_death_is_not_denied_information(gain):
    text = summary(death=(1.8, 1e-9), gain=gain)
    assert "**The a score is associated with death, but not clearly with CAD itself.**" in text
    assert "the a score adds information" not in text and "for death is 1.80" in text
    assert "by itself lowers the risk of CAD" in text


def test_scores_that_conflict_are_shown_to():
    assert "points the other way: 1.30" in summary(a=(0.85, 0.001), alone=CLEAR)


def test_risks_stand_only_beside_the_hazard_ratio_of_their_own_model():
    def risks(model):
        return [{"score": "a", "model": model, "time": 5.0, "prob": p, "risk": p / 2} for p in (0.9, 0.1)]

    assert "modelled risk" not in summary(a=CLEAR, standardized_risk_risks=risks("a"))
    assert "5.0% at the score’s 10th percentile and 45.0%" in summary(
        a=CLEAR, standardized_risk_risks=risks(FULL)
    )


@pytest.mark.parametrize("ratio", [interval("oe_risk_ratio", 0.83, 0.76, 0.90), {"observed_risk_se": 0.01}])
def test_a_validation_judges_calibration_by_risks_even_where_the_events_agree(ratio):
    fit = {"expected_risk": 0.29, "observed_risk": 0.24} | interval("oe_ratio", 0.99, 0.9, 1.1) | ratio
    text = summary(kind="external", fit=fit)
    assert "predicted risks are too high on average" in text and "0.83 (95% CI 0.76 to 0.90)" in text


def test_a_validation_allows_for_the_number_of_scores():
    assert "With 2 scores tested that may be chance" in summary(kind="external", gain=(0.01, 0.0005, 0.0195))
    assert "**The a score improves discrimination.**" in summary(kind="external", gain=(0.01, 0.005, 0.015))


def test_a_score_that_worsens_a_validated_model_is_questioned():
    text = summary(kind="external", gain=(-0.03, -0.04, -0.02))
    assert "**The a score worsens discrimination.**" in text and "flipped" in text


@pytest.mark.slow
def test_the_first_page_has_a_figure_of_the_released_risks(unprotected):
    figure = exhibits(unprotected)[0]
    rows = unprotected.results["cumulative_risk_risks"]
    risks = rows.get("adjusted_risk", rows["risk"])
    assert figure.id == "summary" and "5\u00a0years after diagnosis" in figure.caption
    assert list(figure.draw().axes[0].lines[1].get_ydata()) == list(risks)


def test_holm_equals_p_adjust():
    # p.adjust(c(0.04, NA, 0.01, 0.012, 0.6), "holm", n = 5)
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.012, 0.6]), [0.12, np.nan, 0.05, 0.05, 1])


def test_an_interval_that_touches_zero_has_a_p_value_of_five_percent():
    for estimate, lower, upper in [(0.01, 0, 0.05), (-0.01, -0.05, 0)]:
        assert p_of_interval(ResultRow(interval("x", estimate, lower, upper)), "x") == pytest.approx(0.05)


def test_a_label_loses_its_capital_in_mid_sentence_unless_it_needs_it():
    lowered = ["Sex", "Year of birth", "Type 2 diabetes", "Non-Hodgkin lymphoma", "Systolic BP", "Âge"]
    assert [mid_sentence(label) for label in lowered] == [label[0].lower() + label[1:] for label in lowered]
    kept = [
        "BMI",
        "HbA1c",
        "C-reactive protein",
        "Lp(a)",
        "Townsend index",
        "Crohn’s disease",
        "Oxford Hip Score",
    ]
    assert list(map(mid_sentence, kept)) == kept
