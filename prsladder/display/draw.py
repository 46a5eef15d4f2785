"""Every drawing function, under one name."""

from prsladder.display.figures.calibration import draw_calibration
from prsladder.display.figures.discrimination import draw_discrimination
from prsladder.display.figures.distributions import draw_score_distributions
from prsladder.display.figures.flow import FlowStep, draw_flow
from prsladder.display.figures.gradient import draw_gradient
from prsladder.display.figures.hazard_ratios import draw_ladder, draw_subgroups
from prsladder.display.figures.net_benefit import draw_net_benefit
from prsladder.display.figures.overview import draw_estimates, draw_gradients
from prsladder.display.figures.pooled import draw_pooled
from prsladder.display.figures.predictiveness import draw_marker_predictiveness, draw_predictiveness
from prsladder.display.figures.risk_curves import draw_risk, draw_stacked
from prsladder.display.figures.score_spline import draw_score_spline
from prsladder.display.figures.screen import draw_screen
from prsladder.display.figures.stability import draw_stability

__all__ = [
    "FlowStep",
    "draw_calibration",
    "draw_discrimination",
    "draw_estimates",
    "draw_flow",
    "draw_gradient",
    "draw_gradients",
    "draw_ladder",
    "draw_marker_predictiveness",
    "draw_net_benefit",
    "draw_pooled",
    "draw_predictiveness",
    "draw_risk",
    "draw_score_distributions",
    "draw_score_spline",
    "draw_screen",
    "draw_stability",
    "draw_stacked",
    "draw_subgroups",
]
