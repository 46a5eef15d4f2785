"""The public figures show their results' numbers, and by default nothing that rests on few persons."""

import numpy as np
import pytest

import prsladder as prs
from prsladder.display.wording import STAMP
from tests.display.reading import heights, released, sound, squares, words


def test_ladder(ladder):
    for axes, score in zip(sound(prs.plot_ladder(ladder)).axes, ["onset", "progression"], strict=True):
        assert squares(axes) == released(ladder.coefficients.loc[ladder.coefficients["term"] == score, "hr"])
    assert STAMP in words(prs.plot_ladder(ladder, model="onset", disclosure="off"))


def test_ladder_of_both_events(with_death):
    ladder = prs.fit_ladder(with_death)
    figure = sound(prs.plot_ladder(ladder, "both"))
    assert {"CAD (cause-specific hazard ratios)", "Death (cause-specific hazard ratios)"} <= set(
        words(figure)
    )
    assert squares(figure.axes[2]) == released(ladder.competing_coefficients.query("term == 'onset'")["hr"])


@pytest.fixture(scope="module")
def thirds(cohort):
    return prs.cumulative_risk(cohort, "progression", times=[5, 10, 15], groups=3)


def test_protected_curves_are_smooth_and_the_observed_risks_are_points(thirds):
    (axes,) = sound(prs.plot_risk(thirds)).axes
    for group, (line, points) in enumerate(zip(axes.lines, axes.collections[1::2], strict=True), 1):
        observed = thirds.risks[thirds.risks["group"] == group]
        times, risks = line.get_xydata().T
        assert line.get_drawstyle() == "default" and (np.diff(risks) > 0).all()
        assert (times[0], risks[0], times[-1]) == (0, 0, 15)
        assert points.get_offsets()[:, 1].tolist() == released(observed["risk"])
        assert (
            abs(np.interp(observed["time"], times, risks) - observed["risk"]) < 2 * observed["risk_se"]
        ).all()


def test_without_control_a_curve_has_every_event(thirds):
    figure = prs.plot_risk(thirds, conf_int=False, risk_table=[], disclosure="off")
    exact = thirds.curves.query("group == 1 and supported and time <= 15")
    assert figure.axes[0].lines[0].get_ydata()[: len(exact)] == released(exact["risk"])
    assert figure.axes[0].lines[0].get_xdata()[-1] == 15
    assert figure.axes[0].lines[0].get_drawstyle() == "steps-post"
    assert not figure.axes[0].collections
    figure.axes[0].set_xlabel("Years since diagnosis")
    assert {STAMP, "Years since diagnosis"} <= set(words(figure))
    assert "At risk" not in words(figure)


def test_the_risk_table_hides_a_small_count(cohort):
    risk = prs.cumulative_risk(cohort, None, times=[0.1, 0.5])
    few = str(risk.risks["n_events"].iloc[0])
    assert few in "123456789"
    shown, exact = (
        [text.get_text() for text in prs.plot_risk(risk, disclosure=p).texts] for p in (None, "off")
    )
    assert few in exact
    assert few not in shown
    assert "hidden" in shown


def test_a_group_with_few_at_risk_has_no_curve(cohort):
    risk = prs.cumulative_risk(cohort, "onset", times=5, cut_probs=0.9, min_at_risk=199)
    with pytest.warns(prs.PrsladderWarning, match="fewer persons"):
        unsupported = prs.cumulative_risk(cohort, "onset", times=5, cut_probs=0.9, min_at_risk=500)
    with pytest.warns(prs.PrsladderWarning, match=r"No curve of T2 for group 90-100% \(highest\)") as caught:
        prs.plot_risk(unsupported)
    assert caught[0].filename == __file__
    assert "No estimate for group 90-100% (highest)" in prs.plot_gradient(risk, 5).caption


def test_both_events(with_death):
    risk = prs.cumulative_risk(with_death, "progression", times=[5, 10, 15], groups=3)
    both = sound(prs.plot_risk(risk, "both"))
    assert both.axes[0].get_ylim() == both.axes[1].get_ylim()
    assert {"At risk", "CAD events", "Death events"} <= set(words(both))
    assert len(sound(prs.plot_stacked(risk)).axes) == 3
    whole = prs.cumulative_risk(with_death, None, times=[5, 10, 15])
    (axes,) = sound(prs.plot_stacked(whole)).axes
    last = whole.risks.iloc[-1]
    tops = heights(axes.collections[1])
    assert max(tops) == 15 and tops[15] == pytest.approx(last["risk"] + last["competing_risk"], abs=0.005)
    tops = heights(prs.plot_stacked(whole, disclosure="off").axes[0].collections[1])
    assert tops[max(tops)] == released(last["risk"] + last["competing_risk"])


def test_gradient(make_cohort):
    deciles = prs.cumulative_risk(make_cohort(4000), "progression", times=10, groups=10)
    (axes,) = sound(prs.plot_gradient(deciles, time=10)).axes
    assert axes.lines[0].get_ydata() == released(deciles.risks["risk"])
    limits = np.array(axes.collections[0].get_segments())[:, :, 1]
    assert limits == released(deciles.risks[["risk_lower", "risk_upper"]])


def test_bad_arguments(cohort, ladder, thirds):
    whole = prs.cumulative_risk(cohort, None, 5)
    for call, message in [
        (lambda: prs.plot_ladder(cohort), "from fit_ladder"),
        (lambda: prs.plot_ladder(ladder, "both"), "competing events"),
        (lambda: prs.plot_ladder(ladder, "death"), "must be one of"),
        (lambda: prs.plot_risk(ladder), "cumulative_risk"),
        (lambda: prs.plot_risk(thirds, risk_table=["n_competing"]), "competing events"),
        (lambda: prs.plot_risk(thirds, risk_table=["n_events"] * 2), "each row once"),
        (lambda: prs.plot_risk(thirds, conf_int="yes"), "True or False"),
        (lambda: prs.plot_stacked(thirds), "competing events"),
        (lambda: prs.plot_gradient(whole, 5), "no gradient"),
        (lambda: prs.plot_gradient(thirds, 7), r"\(5, 10, 15\), not 7"),
    ]:
        with pytest.raises(prs.InputError, match=message):
            call()
