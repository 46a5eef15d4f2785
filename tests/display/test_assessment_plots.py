import numpy as np
import pytest

import prsladder as prs
from prsladder.tables.declaration import QUANTILE_DIGITS
from tests.display.reading import released, sound, squares, words

PAIR = ["onset+progression", "onset"]


@pytest.fixture(scope="module")
def plan():
    return prs.bootstrap_plan(n_boot=20, seed=1)


def test_external_calibration(ladder, external):
    calibration = prs.assess_calibration(ladder, 10, newdata=external)
    figure = sound(prs.plot_calibration(calibration, 10, model=PAIR))
    assert "External evaluation" in words(figure)
    for axes, model in zip(figure.axes, PAIR, strict=True):
        row = calibration.models.set_index("model").loc[model]
        assert axes.get_title("left").startswith(f"{model}\nO/E {row['oe_ratio']:.2f} (")
        groups = calibration.groups[calibration.groups["model"] == model]
        assert axes.lines[1].get_xydata() == released(groups[["expected_risk", "observed_risk"]])


def test_apparent_and_corrected_calibration(ladder, plan):
    apparent = prs.plot_calibration(prs.assess_calibration(ladder, 10), 10)
    assert [axes.get_title("left") for axes in apparent.axes] == list(ladder.models)
    corrected = sound(prs.plot_calibration(prs.assess_calibration(ladder, 10, validation=plan), 10, "onset"))
    assert {"Optimism-corrected evaluation", "Corrected curve", "Apparent curve"} <= set(words(corrected))
    assert [line.is_dashed() for line in corrected.axes[0].lines[2:]] == [True, False]
    assert "apparent groups" in corrected.caption


def test_calibration_groups_with_few_events_are_not_drawn(ladder):
    calibration = prs.assess_calibration(ladder, 2)
    groups = calibration.groups[calibration.groups["model"] == "onset"]
    few = groups[groups["n_events"].between(1, 9)]
    assert len(few)
    figure = prs.plot_calibration(calibration, 2, "onset")
    assert not np.isclose(figure.axes[0].lines[1].get_ydata()[:, None], few["observed_risk"], rtol=1e-3).any()
    assert "Hidden by disclosure control" in figure.caption
    assert (
        len(prs.plot_calibration(calibration, 2, "onset", disclosure="off").axes[0].lines[1].get_ydata())
        == 10
    )


@pytest.mark.parametrize("measure", ["auc", "brier", "scaled_brier", "delta_auc", "delta_brier"])
def test_discrimination(ladder, external, measure):
    result = prs.assess_discrimination(ladder, horizons=[5, 10], pairs=[PAIR], newdata=external)
    frame = result.pairs if measure.startswith("delta") else result.models
    for axes, horizon in zip(sound(prs.plot_discrimination(result, measure)).axes, [5, 10], strict=True):
        assert squares(axes) == released(frame.loc[frame["horizon"] == horizon, measure])


def test_concordance(ladder):
    result = prs.assess_concordance(ladder, 10)
    assert squares(sound(prs.plot_discrimination(result)).axes[0]) == released(result.models["concordance"])
    with pytest.raises(prs.InputError, match="'concordance', 'uno_c', 'delta_concordance'"):
        prs.plot_discrimination(result, "auc")


def test_net_benefit(ladder, external):
    result = prs.assess_net_benefit(ladder, horizons=10, thresholds=np.arange(1, 26) / 50, newdata=external)
    (axes,) = sound(prs.plot_net_benefit(result, 10)).axes
    assert axes.get_ylim() == released(np.array([-0.1, 1]) * result.treat_all["prevalence"].iloc[0])
    (axes,) = sound(prs.plot_net_benefit(result, 10, model=PAIR, standardized=True)).axes
    thresholds, benefit = axes.lines[-1].get_xydata().T
    exact = result.models.query("model == 'onset'").set_index("threshold")["standardized_net_benefit"]
    shown = ~np.isnan(benefit)
    assert shown.sum() >= 5
    assert benefit[shown] == released(exact[thresholds[shown]])


def test_stability_has_a_mark_per_bin(ladder, plan):
    result = prs.assess_stability(ladder, horizons=[5, 10], validation=plan)
    axes = sound(prs.plot_stability(result)).axes[-1]
    bins = result.bins.query("model == 'onset+progression' and horizon == 10")
    assert axes.lines[1].get_xydata() == released(bins[["risk", "refit_median"]])


def test_predictiveness_of_a_ladder(ladder):
    result = prs.assess_predictiveness(ladder, 10)
    (axes,) = sound(prs.plot_predictiveness(result, model="onset")).axes
    curve, prevalence = axes.lines
    exact = result.curve.query("model == 'onset'").set_index("percentile")["risk"]
    assert list(curve.get_ydata()) == [
        float(f"{risk:.{QUANTILE_DIGITS}g}") for risk in exact[curve.get_xdata()]
    ]
    assert prevalence.get_ydata()[0] == released(result.models["prevalence"].iloc[0])
    tails = [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in axes.patches]
    assert np.array(tails) == pytest.approx(np.array([[0, 0.1], [0.9, 1]]), abs=0.002)


def test_predictiveness_of_markers():
    rng = np.random.default_rng(1)
    marker, noise = rng.normal(size=(2, 3000))
    outcome = rng.random(3000) < 1 / (1 + np.exp(1 - marker))
    one = prs.predictiveness(outcome, marker, n_boot=20, seed=1)
    figure = sound(prs.plot_predictiveness(one))
    assert {"Prevalence", "Low- and high-risk tails"} <= set(words(figure))
    assert figure.axes[0].lines[1].get_ydata()[0] == released(outcome.mean())
    two = prs.compare_predictiveness(outcome, marker, marker + noise, n_boot=20, seed=1, n_perm=20)
    figure = sound(prs.plot_predictiveness(two))
    assert {"Marker 1", "Marker 2"} <= set(words(figure))
    assert len(figure.axes[0].collections) == 2
    with pytest.raises(prs.InputError, match="leave them out"):
        prs.plot_predictiveness(one, 10)


def test_bad_arguments(ladder):
    calibration = prs.assess_calibration(ladder, 10)
    with pytest.warns(prs.PrsladderWarning):
        empty = prs.assess_discrimination(ladder, 90)
    for call, message in [
        (lambda: prs.plot_calibration(calibration, 5), r"\(10\), not 5"),
        (lambda: prs.plot_calibration(calibration, 10, "onst"), "Did you mean 'onset'"),
        (lambda: prs.plot_calibration(calibration, 10, ["onset"] * 2), "distinct"),
        (lambda: prs.plot_calibration(calibration, 10, []), "one or more"),
        (lambda: prs.plot_discrimination(calibration), "assess_discrimination"),
        (lambda: prs.plot_discrimination(empty), "horizon_support"),
        (lambda: prs.plot_net_benefit(calibration, 10), "assess_net_benefit"),
        (lambda: prs.plot_stability(calibration), "assess_stability"),
        (lambda: prs.plot_predictiveness(calibration), "assess_predictiveness"),
    ]:
        with pytest.raises(prs.InputError, match=message):
            call()
