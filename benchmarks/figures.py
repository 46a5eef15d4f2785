"""CPU time to protect and draw each public figure, and to save it as a 300 dpi PNG and as a PDF."""

import tempfile
import time

import numpy as np

import prsladder as prs
from prsladder.report.manuscript import write_figure


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def main():
    cohort = prs.prs_cohort(
        prs.simulate_prs_data(n=20_000, seed=1, competing_risk=0.2),
        id="IID",
        status="exit_status",
        age_at_diagnosis="age_at_diagnosis",
        age_at_exit="age_at_exit",
        scores={"onset": "onset_score", "progression": "progression_score"},
        status_codes={"censored": 0, "event": 1, "competing": 2},
    )
    ladder = prs.fit_ladder(cohort)
    risk = prs.cumulative_risk(cohort, "progression", [5, 10, 15])
    plan = prs.bootstrap_plan(n_boot=20, seed=1)
    assessed = prs.assess_all(ladder, [5, 10], np.arange(1, 21) / 50, validation=plan)
    calls = [
        (prs.plot_ladder, ladder, "both"),
        (prs.plot_risk, risk),
        (prs.plot_stacked, risk),
        (prs.plot_gradient, risk, 10),
        (prs.plot_calibration, assessed.calibration, 10),
        (prs.plot_discrimination, assessed.discrimination),
        (prs.plot_net_benefit, assessed.net_benefit, 10),
        (prs.plot_stability, assessed.stability),
        (prs.plot_predictiveness, assessed.predictiveness),
    ]
    print(f"{'seconds, 20,000 persons':24}{'draw':>7}{'PNG':>7}{'PDF':>7}")
    with tempfile.TemporaryDirectory() as folder:
        write_figure(prs.plot_ladder(ladder), folder, "warm-up")
        for plot, *arguments in calls:
            figure, drawing = timed(plot, *arguments)
            saving = [timed(write_figure, figure, folder, "figure", {kind})[1] for kind in ("png", "pdf")]
            print(f"{plot.__name__:24}" + "".join(f"{seconds:7.2f}" for seconds in (drawing, *saving)))


if __name__ == "__main__":
    main()
