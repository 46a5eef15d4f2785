"""Every public function of the library, with delayed entry and competing events.

python benchmarks/library.py [PERSONS ...]          by default 2,000, 50,000 and 500,000
python benchmarks/library.py awkward [PERSONS ...]  whole-year ages, a rare outcome, five scores, twenty
                                                    principal components and a 30-level factor
"""

import io
import resource
import sys
from functools import partial

import numpy as np
from common import awkward, seconds, simulated

import prsladder as pl

HORIZONS, THRESHOLDS = [5, 10], [0.05, 0.2]


def drawn(plot, *arguments):
    return lambda: plot(*arguments).savefig(io.BytesIO(), format="png", dpi=300)


def timings(n, make):
    """Seconds per function. A result that a later function needs is kept from its timed call."""
    times = {}

    def timed(function, *arguments, name=None, **options):
        kept = []
        times[name or function.__name__] = seconds(lambda: kept.append(function(*arguments, **options)))
        return kept[0]

    timed(pl.simulate_prs_data, n, 1, competing_risk=0.2)
    (data, rules), (other, _) = make(n), make(n, seed=2)
    cohort = timed(pl.prs_cohort, data, **rules)
    external = pl.prs_cohort(other, reference=cohort)
    timed(cohort.summary)
    timed(pl.prediction_data, data, cohort, "age_at_recruitment")
    ladder = timed(pl.fit_ladder, cohort)
    full, plan = ladder.spec.full.name, pl.bootstrap_plan(2, 1)
    timed(pl.compare_ladder, ladder)
    timed(pl.compare_subgroups, ladder, cohort.data["sex"])
    timed(pl.predict_risk, ladder.models[full], cohort.data, 10)
    timed(pl.horizon_support, cohort, HORIZONS)
    timed(pl.check_entry, cohort)
    timed(pl.check_design, cohort)
    risk = timed(pl.cumulative_risk, cohort, "onset", HORIZONS, 3, min_at_risk=20)
    timed(pl.standardized_risk, ladder, "onset", HORIZONS)
    export = timed(pl.export_ladder, ladder)
    timed(pl.describe_case_mix, export, external)
    discrimination = timed(pl.assess_discrimination, ladder, HORIZONS)
    timed(pl.assess_concordance, ladder, HORIZONS)
    calibration = timed(pl.assess_calibration, ladder, HORIZONS)
    timed(pl.assess_thresholds, ladder, HORIZONS, THRESHOLDS)
    benefit = timed(
        pl.assess_net_benefit,
        ladder,
        HORIZONS,
        np.arange(1, 21) / 50,
        name="assess_net_benefit, 20 thresholds",
    )
    curves = timed(pl.assess_predictiveness, ladder, HORIZONS)
    stability = timed(pl.assess_stability, ladder, HORIZONS, plan, name="assess_stability, 2 replicates")
    timed(
        pl.assess_all,
        export,
        HORIZONS,
        THRESHOLDS,
        newdata=external,
        name="assess_all, external, from an export",
    )
    timed(lambda: pl.describe_cohort(cohort).as_raw_html(), name="describe_cohort")
    timed(lambda: pl.describe_risk(risk).as_raw_html(), name="describe_risk")
    plots = [
        (pl.plot_ladder, ladder),
        (pl.plot_risk, risk),
        (pl.plot_stacked, risk),
        (pl.plot_gradient, risk, 10),
        (pl.plot_calibration, calibration, 10, full),
        (pl.plot_discrimination, discrimination),
        (pl.plot_net_benefit, benefit, 10, full),
        (pl.plot_stability, stability, 10, full),
        (pl.plot_predictiveness, curves, 10, full),
    ]
    for plot, *arguments in plots:
        timed(drawn(plot, *arguments), name=f"{plot.__name__}, saved at 300 dpi")
    return times


if __name__ == "__main__":
    make = awkward if "awkward" in sys.argv else partial(simulated, delayed=True)
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()] or [2000, 50_000, 500_000]
    timings(2000, partial(simulated, delayed=True))  # loads the libraries and the compiled kernels
    columns = [timings(n, make) for n in sizes]
    print("| Seconds | " + " | ".join(f"{n:,}" for n in sizes) + " |\n|---|" + "--:|" * len(sizes))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{times[name]:.3f}" for times in columns) + " |")
    print(
        f"Peak memory of the whole script: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"
    )
