"""The ladder beside the PyPI package `survival`, and the cumulative incidence beside its literal sum.

python benchmarks/kernel.py [PERSONS]      (needs the extra `benchmark`; pin it to one core with taskset)
"""

import math
import sys

import numba
import numpy as np
from common import cohort_of, seconds, simulated
from survival.regression import coxph_fit, coxph_fit_raw

import prsladder
from prsladder.survival.incidence import cumulative_incidence


def ladder_beside_peer(n):
    cohort = cohort_of(n, delayed=True)
    ladder, data = prsladder.fit_ladder(cohort), cohort.data
    entry, exit = cohort.intervals
    matrices = [np.ascontiguousarray(model.design_matrix(data)) for model in ladder.models.values()]
    event, competing = (data[column].to_numpy(np.int32) for column in ("status", "competing"))

    def peer(of_event):
        return [
            (of_event(exit, event, x, entry), coxph_fit_raw(exit, competing, x, entry, resid=False))
            for x in matrices
        ]

    def bare(*arrays):
        return coxph_fit_raw(*arrays, resid=False)

    gap = max(
        np.abs(fit.coefficients - model.beta).max()
        for (fit, _), model in zip(peer(bare), ladder.models.values(), strict=True)
    )
    ours = seconds(lambda: prsladder.fit_ladder(cohort), 7)
    print(
        f"fit_ladder, {len(data):,} persons, 4 models x 2 causes, with concordance and PH tests: {ours * 1e3:.0f} ms"
    )
    for name, of_event in (("with concordance for T2", coxph_fit), ("coefficients only", bare)):
        theirs = seconds(lambda of_event=of_event: peer(of_event), 3)
        print(f"  survival, {name}: {theirs * 1e3:.0f} ms ({theirs / ours:.1f}x)")
    print(f"  largest difference in a coefficient: {gap:.0e}")


@numba.njit
def literal_sum(p, q, first, last, a, b):
    risks = np.zeros(len(a))
    for i in range(len(a)):
        exposure = 0.0
        for k in range(first[i], last[i]):
            step = a[i] * p[k] + b[i] * q[k]
            if p[k] > 0:
                risks[i] -= math.exp(-exposure) * a[i] * p[k] / step * math.expm1(-step)
            exposure += step
    return risks


def incidence_beside_sum(name, cohort, horizon=10):
    model, data = prsladder.fit_ladder(cohort).full_model, cohort.data
    causes = model, model.competing
    times = np.union1d(*(cause.baseline["time"] for cause in causes))
    p, q = (np.diff(cause.strata[0].at(times), prepend=0) for cause in causes)
    a, b = (
        np.exp((cause.design_matrix(data) - cause.means) @ cause.coefficients).to_numpy() for cause in causes
    )
    first, last = (np.searchsorted(times, data["start"] + shift + 1.5e-8, "right") for shift in (0, horizon))
    literal_sum(p, q, first[:1], last[:1], a[:1], b[:1])
    exact = []
    theirs = seconds(lambda: exact.append(literal_sum(p, q, first, last, a, b)))
    ours = seconds(lambda: prsladder.predict_risk(model, data, horizon), 5)
    order = np.argsort(data["start"].to_numpy())
    windows = first[order].astype(np.uint32), last[order].astype(np.uint32)[None]
    arrays = np.append(0, np.cumsum(p)), np.append(0, np.cumsum(q)), *windows, a[order], b[order]
    kernel = seconds(lambda: cumulative_incidence(*arrays), 5)
    error = np.nanmax(np.abs(prsladder.predict_risk(model, data, horizon) - exact[0]))
    print(
        f"{name} ({len(times):,} event times): literal sum {theirs * 1e3:,.0f} ms; "
        f"the same arrays {kernel * 1e3:.1f} ms ({theirs / kernel:,.1f}x); "
        f"predict_risk from the data frame {ours * 1e3:.0f} ms ({theirs / ours:,.1f}x); largest error {error:.0e}"
    )


def tied(n, per_year):
    data, rules = simulated(n, delayed=True)
    ages = data.filter(like="age_at")
    return prsladder.prs_cohort(data.assign(**(ages * per_year).round() / per_year), **rules)


if __name__ == "__main__":
    n = int(sys.argv[1]) if sys.argv[1:] else 100_000
    ladder_beside_peer(n)
    incidence_beside_sum("usual hazard ratios", cohort_of(n, delayed=True))
    strong = {"hazard_ratios": {"onset": 3, "progression": 3}, "competing_hazard_ratios": {"onset": 3}}
    incidence_beside_sum("hazard ratios of 3", cohort_of(n, delayed=True, **strong))
    incidence_beside_sum("times tied to the day", tied(n, 365.25))
    incidence_beside_sum("times tied to the year", tied(n, 1))
