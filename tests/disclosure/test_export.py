"""A released model.json tells nothing that the tables hide, and still predicts as the ladder does."""

import numpy as np
import pytest

import prsladder as prs
from prsladder.models.export import export_from_dict
from tests.disclosure.cohorts import COMPETING, RARE_TOWN, RECRUITMENT, analysed, awkward_study, plan_for

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
ONLY_THE_MODEL = {"guards": {"min_events": 10_000}}  # no horizon is evaluated, which saves time


def persons(n, seed):
    data = prs.simulate_prs_data(n, seed, {"onset": 1.3}, competing_risk=0.2)
    return data[data["recruited"]].reset_index(drop=True)


@pytest.mark.slow
def test_the_export_is_left_out_with_a_reason_that_names_no_level():
    analysis = analysed(*awkward_study(0))
    assert analysis.export is None
    assert "'town'" in analysis.facts["export"]["reason"]
    assert RARE_TOWN not in analysis.audit_note + str(analysis.facts)


@pytest.mark.slow
def test_no_knot_of_the_export_is_one_persons_value():
    # With 1,001 persons, the 5th percentile is the 51st age.
    data = prs.simulate_prs_data(1001, 1, {"onset": 1.3})
    plan = plan_for(data, disclosure={"round_to": 10})
    stored, ladder = analysed(data, plan).export, prs.fit_ladder(prs.prs_cohort(data, **plan["cohort"]))
    plain = prs.export_ladder(ladder)
    assert np.isin(plain.to_dict()["spline_knots"]["age_t1"], data["age_at_diagnosis"]).any()
    assert not np.isin(stored["spline_knots"]["age_t1"], data["age_at_diagnosis"]).any()
    assert stored["development"][0]["n"] == 1000
    risks = [
        prs.predict_risk(e.models["onset"], ladder.cohort.data, 10) for e in (export_from_dict(stored), plain)
    ]
    assert np.abs(risks[0] - risks[1]).max() < 0.002


@pytest.mark.slow
@pytest.mark.parametrize(("status", "events"), [(1, "10 events"), (2, "10 competing events")])
@pytest.mark.parametrize("label", ["Aaton", RARE_TOWN])  # the reference, and another level
def test_a_level_with_enough_persons_but_few_events_keeps_the_export_in(status, events, label):
    data = persons(1200, 2)
    data["town"] = np.where(np.arange(len(data)) % 2, "Beeton", "Ceeton")
    for code in range(3):
        data.loc[data.index[data["exit_status"] == code][: 6 if code == status else 30], "town"] = label
    plan = plan_for(data, COMPETING | {"covariates": ["town"]}, **ONLY_THE_MODEL)
    prs.export_ladder(prs.fit_ladder(prs.prs_cohort(data, **plan["cohort"])))
    analysis = analysed(data, plan)
    assert analysis.export is None
    assert analysis.facts["export"]["reason"].startswith(
        f"A coefficient of 'town' rests on fewer than {events}"
    )


def test_a_score_that_few_events_carry_has_no_coefficient_anywhere():
    data = persons(1200, 2).assign(carrier_score=0.0)
    for code, size in enumerate([60, 4, 20]):
        data.loc[data.index[data["exit_status"] == code][:size], "carrier_score"] = 1.0
    analysis = analysed(data, plan_for(data, COMPETING, **ONLY_THE_MODEL))
    hidden = analysis.protected["ladder_coefficients"].query("suppressed != ''")
    assert hidden["term"].tolist() == ["carrier"] * 2
    assert list(analysis.facts["detectable_hr"]) == ["onset"]
    assert analysis.export is None


def small_gaps(stored, cohort, tables):
    """The steps under 10 events, and the sets of events before a knot that differ from a shown set by 1 to 9."""
    start, stop = cohort.intervals
    by_stratum, gaps = stored["settings"]["design"] == "index", 0
    model = stored["models"]["base"]
    for cause, column, baselines in [
        (1, "n_events", model["baselines"]),
        (2, "n_competing", model["competing"]["baselines"]),
    ]:
        events = cohort.state == cause
        times = tables["cumulative_risk_overall_curves"].dropna(subset=column)["time"]
        shown = [events, *(events & (stop <= time + 1e-8) for time in times)]
        if cause == 1:
            shown += [events & (stop - start <= h + 1e-8) for h in tables["horizon_support"]["horizon"]]
        for place, baseline in enumerate(baselines):
            inside = events & ((cohort.stratum == place) | (not by_stratum))
            before = [inside & (stop - start * by_stratum <= knot + 1e-8) for knot in baseline["time"]]
            gaps += (np.diff(np.sum(before, axis=1)) < 10).sum()
            for knot in before[1:-1]:
                # Where a knot holds a shown set's part in its stratum, subtraction gives the other part.
                others = [(table & ~inside).sum() for table in shown if (knot == table & inside).all()]
                apart = others or [(knot ^ (table & inside)).sum() for table in shown]
                gaps += sum(0 < size < 10 for size in apart)
    return gaps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "rules", "n"),
    [
        ("t1", {}, 1500),
        ("t1_entry", RECRUITMENT | {"entry_lag": 0.25}, 2500),
        ("index", RECRUITMENT, 2500),
    ],
)
def test_the_baseline_keeps_clear_of_the_tables_and_predicts_as_well(design, rules, n):
    data = persons(n, 3)
    plan = plan_for(data, COMPETING | rules, ladder={"design": design}, **ONLY_THE_MODEL)
    analysis, cohort = analysed(data, plan), prs.prs_cohort(data, **plan["cohort"])
    ladder = prs.fit_ladder(cohort, design=design)
    plain = prs.export_ladder(ladder)
    assert small_gaps(plain.to_dict(), cohort, analysis.protected) > 0
    assert small_gaps(analysis.export, cohort, analysis.protected) == 0
    for horizon in (5, 10):
        exact, released = (
            prs.predict_risk(models.models["onset"], cohort.data, horizon)
            for models in (ladder, export_from_dict(analysis.export))
        )
        assert np.nanmean(np.abs(released / exact - 1)) < 0.02


def test_the_share_of_a_level_does_not_undo_the_rounding_of_its_count():
    data = persons(1200, 2)
    data["dose"] = 1 + np.arange(len(data)) % 7 // 5
    stated = COMPETING | {"covariates": ["sex", "dose"]}
    rounded, exact = (
        analysed(data, plan_for(data, stated, disclosure={"round_to": step}, **ONLY_THE_MODEL)).export
        for step in (5, 1)
    )
    base = rounded["models"]["base"]
    shares = [round((data["sex"] == "Female").mean(), 2), round(data["dose"].mean(), 2)]
    for cause in (base, base["competing"]):
        assert [cause["term_means"][term] for term in ("sexFemale", "dose")] == pytest.approx(
            shares, abs=0.011
        )
        assert all(
            cause["term_means"][term] == round(cause["term_means"][term], 2) for term in ("sexFemale", "dose")
        )
    shares[0] = base["term_means"]["sexFemale"]
    assert rounded["development"][0]["lp_mean"] == pytest.approx(
        shares[0] * base["coefficients"]["sexFemale"]
    )
    cohort = prs.prs_cohort(data, reference=export_from_dict(exact))
    risks = [prs.predict_risk(export_from_dict(e).models["onset"], cohort.data, 10) for e in (rounded, exact)]
    assert np.allclose(*risks, rtol=1e-12, atol=0)
