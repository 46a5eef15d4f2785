"""The drawing functions, on frames whose values are known."""

import subprocess
import sys
from io import BytesIO
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

from prsladder import InputError, PrsladderWarning
from prsladder.display import draw
from prsladder.display.figures import fonts, scales
from prsladder.display.table import HIDDEN
from prsladder.display.wording import STAMP, Wording
from prsladder.report.manuscript import write_figure
from tests.display import frames
from tests.display.frames import AWKWARD, hide
from tests.display.reading import faults, heights, words

SCORES = ["onset", "progression"]
MODELS = ["base", *frames.rungs(SCORES)]
GROUPED = {"score": "onset"}
LONG = ["coronary_artery_disease_PGS000018", "Type 2 diabetes (multi-ancestry)", "LDL_cholesterol", "x" * 45]


def gallery(scores, wording):
    models = ["base", *frames.rungs(scores)]
    settings = {"score": scores[0], "delayed_entry": True}
    risks, curves = hide(frames.risks(5), [0], "n_events", "risk"), frames.curves(5)
    performance, groups = frames.performance(models), frames.risk_groups(models)
    steps = [draw.FlowStep("Read", "20,000", [(name, HIDDEN) for name in scores]), draw.FlowStep("Left", "9")]
    return {
        "ladder": lambda: draw.draw_ladder(
            *[frames.coefficients(scores)] * 2, scores, "both", wording=wording
        ),
        "risk": lambda: draw.draw_risk(risks, curves, settings, wording=wording),
        "both": lambda: draw.draw_risk(risks, curves, settings, "both", wording=wording),
        "stacked": lambda: draw.draw_stacked(risks, curves, settings, wording),
        "gradient": lambda: draw.draw_gradient(frames.risks(10), settings, 5, wording=wording),
        "calibration": lambda: draw.draw_calibration(
            performance, groups, frames.smooth_curve(models), 10, wording=wording
        ),
        "auc": lambda: draw.draw_discrimination(performance, wording=wording),
        "pairs": lambda: draw.draw_discrimination(frames.pairs(models), "delta_brier", wording=wording),
        "net_benefit": lambda: draw.draw_net_benefit(*frames.net_benefit(models), 10, wording=wording),
        "stability": lambda: draw.draw_stability(groups, 10, models[-3:], wording),
        "predictiveness": lambda: draw.draw_predictiveness(
            performance, frames.predictiveness_curve(models), 10, wording=wording
        ),
        "flow": lambda: draw.draw_flow(steps, [(name, "1,000") for name in scores[:3]], wording),
        "distributions": lambda: draw.draw_score_distributions(frames.histogram(scores), wording),
        "subgroups": lambda: draw.draw_subgroups(*frames.subgroups(scores, scores), wording),
        "pooled": lambda: draw.draw_pooled(*frames.pooled([*scores, "a", "b"]), wording),
    }


each_figure = pytest.mark.parametrize("name", gallery(SCORES, Wording()))


@pytest.mark.slow
@each_figure
def test_long_names_and_four_scores_neither_overprint_nor_leave_the_figure(name):
    labels = {
        "event": "Coronary artery disease or revascularization",
        "competing": "Death from any other cause",
    }
    figure = gallery(LONG, Wording(time_unit="years", event_labels=labels))[name]()
    assert faults(figure) == []
    assert figure.get_figwidth() <= 7


@pytest.mark.slow
@each_figure
def test_users_text_is_not_maths_and_the_stamp_is_drawn(name):
    figure = gallery([r"$\bad_$", "b"], Wording(stamp=True))[name]()
    drawn = words(figure)
    assert any(r"$\bad_$" in text for text in drawn)
    assert STAMP in drawn
    assert faults(figure) == []


def test_awkward_names_appear_as_typed():
    names = [*AWKWARD, "_first"]
    assert set(names) <= set(words(draw.draw_subgroups(*frames.subgroups(SCORES, names))))
    assert set(names) <= set(words(draw.draw_net_benefit(*frames.net_benefit(names), 10)))


def png(figure):
    file = BytesIO()
    figure.savefig(file, format="png", dpi=60)
    return file.getvalue()


def test_the_users_settings_neither_change_nor_reach_a_figure():
    make = gallery(SCORES, Wording())["risk"]
    expected = png(make())
    theirs = {"font.size": 30, "text.usetex": True, "axes.grid": True, "figure.autolayout": True}
    with mpl.rc_context(theirs | {"axes.facecolor": "black", "savefig.facecolor": "black"}):
        before = dict(mpl.rcParams.copy())
        assert png(make()) == expected
        assert dict(mpl.rcParams.copy()) == before


@pytest.mark.slow
def test_a_figure_shows_in_a_notebook_without_pyplot():
    script = """
import sys
from IPython.core.formatters import DisplayFormatter
from prsladder.display import draw
data, _ = DisplayFormatter().format(draw.draw_flow([draw.FlowStep("Read", "20")]))
assert "image/png" in data and "matplotlib.pyplot" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_saved_figures_are_reproducible_and_fit_for_print(tmp_path):
    first, second = (
        write_figure(gallery(SCORES, Wording())["gradient"](), tmp_path / run, "f") for run in "ab"
    )
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    with Image.open(first[0]) as image:
        assert image.info == {"dpi": pytest.approx((300, 300), abs=0.01)}
        assert image.width == 3.5 * 300
    pdf = first[1].read_bytes()
    assert b"/FontFile2" in pdf
    assert not any(key in pdf for key in (b"/Type3", b"/CreationDate", b"/Author", b"/Creator"))
    assert [
        path.suffix for path in write_figure(gallery(SCORES, Wording())["flow"](), tmp_path, "g", {"png"})
    ] == [".png"]


def test_the_caption_can_be_left_to_the_report():
    drawn, left = (gallery(SCORES, Wording(caption=caption))["risk"]() for caption in (True, False))
    assert left.caption == drawn.caption
    assert "prevalent persons enter" in left.caption
    assert not any("Aalen" in text for text in words(left))


def test_limits_are_round_whatever_the_extremes():
    assert scales.round_limits(0, 0.3712) == scales.round_limits(0, 0.3987) == (0, 0.4)
    assert scales.ratio_limits([0.83, 1.67]) == (0.8, 1.8)
    assert scales.ratio_limits([0, np.inf, np.nan]) == (0.01, 1.1)


def test_the_ladder_leaves_out_what_a_model_lacks_and_marks_what_is_hidden():
    figure = draw.draw_ladder(hide(frames.coefficients(SCORES), [0], "hr"), None, SCORES)
    onset, progression = (axes.collections[-1].get_offsets()[:, 0].tolist() for axes in figure.axes)
    assert (onset, progression) == (pytest.approx([1.33]), pytest.approx([1.3, 1.23]))
    assert words(figure).count("hidden") == 1
    assert figure.axes[0].get_xlim() == figure.axes[1].get_xlim()
    assert figure.axes[0].get_xscale() == "log"


def test_a_value_named_as_hidden_is_not_drawn_even_if_it_is_there():
    coefficients = frames.coefficients(["onset"]).assign(suppressed="hr")
    figure = draw.draw_ladder(coefficients, None, ["onset"])
    assert not any(
        len(marks.get_paths()) and len(marks.get_offsets()) for marks in figure.axes[0].collections
    )
    assert not any("1.40" in text for text in words(figure))


def test_curves_stop_at_the_last_time_and_skip_unsupported_rows():
    curves = frames.curves(2)
    curves.loc[(curves["group"] == 2) & (curves["time"] > 7), "supported"] = False
    risks = frames.risks(2, (5, 10))
    risks.loc[3, ["risk", "competing_risk"]] = np.nan
    low, high = draw.draw_risk(risks, curves, GROUPED).axes[0].lines
    assert low.get_xydata() == pytest.approx(np.array([[t, 0.01 * t] for t in range(11)]))
    assert high.get_xdata().tolist() == list(range(8))


def test_without_smooth_curves_the_shown_estimates_are_joined_and_no_plateau_is_drawn():
    figure = draw.draw_risk(frames.risks(1, (5, 10)), frames.curves(1).query("time in (0, 10)"), GROUPED)
    (line,) = figure.axes[0].lines
    assert line.get_drawstyle() == "default"
    assert line.get_xydata() == pytest.approx(np.array([[0, 0], [5, 0.05], [10, 0.1]]))


def test_a_group_without_a_curve_is_named():
    curves = frames.curves().query("group != 2 or time == 0")
    risks = hide(frames.risks(), [3, 4, 5], "risk", "competing_risk")
    for function in (draw.draw_risk, draw.draw_stacked):
        with pytest.warns(PrsladderWarning, match="No curve of T2 for group 2"):
            assert "group 2" in function(risks, curves, GROUPED).caption


def test_the_risk_table_lists_the_highest_group_first():
    figure = draw.draw_risk(frames.risks(2, (5, 10)), frames.curves(2), GROUPED)
    texts = [text.get_text() for text in figure.texts]
    assert texts[texts.index("T2 events") + 1 :][:8] == [
        "2 (highest)",
        "0",
        "200",
        "400",
        "1 (lowest)",
        "0",
        "150",
        "300",
    ]


def test_crowded_times_and_groups_are_thinned():
    times = (0.1, 0.2, 1, 14.9, 15)
    assert faults(draw.draw_risk(frames.risks(3, times), frames.curves(), GROUPED)) == []
    assert faults(draw.draw_gradient(frames.risks(100, [1]), GROUPED, 1)) == []


def test_the_stack_adds_causes_that_are_known_at_different_times():
    curves = frames.curves(1).query("time <= 4")
    curves.loc[curves["time"].isin([1, 3]), "competing_risk"] = np.nan
    event, total = draw.draw_stacked(frames.risks(1, [4]), curves, {}).axes[0].collections
    assert heights(event) == pytest.approx({0: 0, 1: 0.01, 2: 0.02, 3: 0.03, 4: 0.04})
    assert heights(total) == pytest.approx({0: 0, 1: 0.018, 2: 0.036, 3: 0.054, 4: 0.072})


def test_calibration_intervals_titles_and_notes():
    groups = hide(frames.risk_groups(MODELS), [1], "observed_risk")
    groups.loc[2, "observed_risk"] = np.nan
    figure = draw.draw_calibration(
        frames.performance(MODELS), groups, frames.smooth_curve(["onset"]), 10, "base"
    )
    (axes,) = figure.axes
    factor = np.exp(1.959964 * 0.01 / 0.044)
    assert axes.collections[0].get_segments()[0][:, 1] == pytest.approx([0.044 / factor, 0.044 * factor])
    assert axes.get_title("left") == "base\nO/E 1.05 (0.95 to 1.15)\nSlope 0.93 (SE 0.08)"
    assert axes.get_xlim() == axes.get_ylim() == (0, 0.4)
    for note in ("at the horizon in group 3 of base", "control: group 2 of base", "No smooth curve for base"):
        assert note in figure.caption


def test_only_the_brier_score_has_an_axis_per_horizon():
    auc, brier = (draw.draw_discrimination(frames.performance(MODELS), m).axes for m in ("auc", "brier"))
    assert auc[0].get_xlim() == auc[1].get_xlim()
    assert auc[0].get_xlim()[0] > 0.5
    assert brier[0].get_xlim()[1] < brier[1].get_xlim()[0]


@pytest.mark.parametrize(
    ("measure", "evaluation", "caption"),
    [
        ("delta_auc", "apparent", "conservative"),
        ("delta_auc", "optimism-corrected", "likelihood-ratio"),
        ("delta_auc", "external", None),
        ("delta_brier", "apparent", None),
    ],
)
def test_captions_of_differences(measure, evaluation, caption):
    figure = draw.draw_discrimination(frames.pairs(MODELS, evaluation), measure)
    assert caption in figure.caption if caption else figure.caption == ""


def test_decision_curves_span_the_prevalence_and_show_a_lone_threshold():
    models, treat_all = frames.net_benefit(MODELS, [0.1])
    axes = draw.draw_net_benefit(models, treat_all, 10).axes[0]
    assert axes.get_ylim() == pytest.approx((-0.02, 0.2))
    assert axes.lines[-1].get_marker() == "o"
    assert draw.draw_net_benefit(models, treat_all, 10, standardized=True).axes[0].get_ylim() == (-0.1, 1)
    assert draw.draw_net_benefit(models, hide(treat_all, [0], "prevalence"), 10).axes[0].get_ylim()[1] == 0.1


def test_the_bars_of_a_histogram_add_to_one():
    (axes,) = draw.draw_score_distributions(frames.histogram(["onset"])).axes
    assert sum(bar.get_width() * bar.get_height() for bar in axes.patches) == pytest.approx(1)


def test_the_pooled_forest():
    pooled, sites = frames.pooled(["ukb", "finngen", "aou"])
    figure = draw.draw_pooled(pooled, hide(sites, [2], "hr", "n_events", "weight"))
    drawn = words(figure)
    assert {
        "Random effects (I² = 42%)",
        "1.25 (1.10 to 1.40)",
        "1.24 (1.20 to 1.28)",
        "(0.30 to 5.20)",
    } <= set(drawn)
    assert drawn.count("hidden") == 2
    assert figure.axes[0].get_xlim()[1] < 2
    assert "runs past the axis" in figure.caption
    assert "Fixed effect" not in words(draw.draw_pooled(*frames.pooled(["ukb"])))


def test_pooling_never_draws_two_measures_on_one_axis():
    with pytest.raises(InputError, match="one measure"):
        draw.draw_pooled(frames.frame({"measure": ["auc", "slope"]}), frames.frame([]))


def test_failed_corrections_are_explained():
    pairs = frames.pairs(MODELS, "optimism-corrected")
    pairs[["delta_brier", "delta_brier_lower", "delta_brier_upper"]] = np.nan
    figure = draw.draw_discrimination(pairs, "delta_brier")
    assert "bootstrap replicates failed" in figure.caption
    assert faults(figure) == []


@pytest.mark.parametrize("name", ["risk", "calibration", "net_benefit", "flow", "distributions"])
def test_a_report_gets_figures_as_wide_as_its_page_and_half_as_tall(name):
    figure = gallery(SCORES, Wording(full_width=True, caption=False))[name]()
    assert figure.get_figwidth() == 7
    assert name == "calibration" or figure.get_figheight() < 5


def test_a_long_forest_comes_in_blocks_that_fit_a_page_and_share_one_axis():
    levels = [f"Centre {i}" for i in range(100)]
    figure = draw.draw_subgroups(*frames.subgroups(["onset"], levels))
    texts = [text.get_text() for text in figure.texts]
    assert [text for text in texts if text.startswith("Centre")] == levels
    assert len(figure.axes) == len(figure.breaks) == 3 and np.diff([0, *figure.breaks]).max() < 8
    assert len({axes.get_xlim() for axes in figure.axes}) == 1


def test_with_many_scores_each_heads_its_own_models():
    scores = list("abcdef")
    coefficients = frames.coefficients(scores).query("model == term or model == 'a+b+c+d+e+f'")
    figure = draw.draw_ladder(coefficients, None, scores)
    (axes,) = figure.axes
    assert axes.collections[-1].get_offsets()[:4, 0].tolist() == pytest.approx([1.4, 1.05, 1.3, 0.95])


def test_another_script_gets_an_installed_font_or_a_warning(monkeypatch):
    letter = "\N{SCRIPT SMALL G}"  # of matplotlib's fonts, only STIX has it
    stix = str(Path(mpl.get_data_path(), "fonts", "ttf", "STIXGeneral.ttf"))
    monkeypatch.setattr(fonts, "_installed", lambda: [stix])
    figure = draw.draw_flow([draw.FlowStep(f"Read {letter}", "20")])
    assert figure.axes[0].texts[0].get_fontfamily()[-1] == "STIXGeneral"
    with pytest.warns(PrsladderWarning, match="No installed font has the characters 尿病糖"):
        draw.draw_flow([draw.FlowStep("糖尿病", "20")])
