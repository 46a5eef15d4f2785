"""The CPU time of the gate, and how much of a study it leaves to read.

Run `python benchmarks/disclosure.py`. Add `--limits` for the most horizons and decision thresholds that a plan may
have, or `--large` for 500,000 persons.

A cell counts as shown only if it is released. The cells that could have been are those of the same study with
disclosure control off, so groups that were merged, and rows and points that were left out, all count as hidden.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

from prsladder import prs_cohort, simulate_prs_data, tables
from prsladder.disclosure.policy import resolve_policy
from prsladder.study.analysis import analyse
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan import limits
from prsladder.study.plan.parameters import Parameters
from prsladder.study.protection import protect
from prsladder.tables import Kind

AT_THE_LIMITS = {
    "horizons": np.linspace(0.5, 10, limits.HORIZONS).tolist(),
    "decision_thresholds": np.linspace(0.0025, 0.5, limits.DECISION_THRESHOLDS).round(4).tolist(),
}
SIZES = [800, 1_500, 5_000, 20_000, *([500_000] if "--large" in sys.argv else [])]
# Without a policy a risk curve has a row for every event, and no smooth curve stands in for anything.
NOT_COMPARED = {
    tables.CUMULATIVE_RISK_CURVES,
    tables.CUMULATIVE_RISK_OVERALL_CURVES,
    tables.CUMULATIVE_RISK_SMOOTH,
    tables.NET_BENEFIT_SMOOTH,
}


def study(n, policy, **keys):
    data = simulate_prs_data(2 * n, 1, {"a": 1.1, "b": 1.3}, competing_risk=0.15)
    data = data[data["recruited"]][:n]
    stated = {
        "id": "IID",
        "status": "exit_status",
        "age_at_diagnosis": "age_at_diagnosis",
        "age_at_exit": "age_at_exit",
        "scores": {"a": "a_score", "b": "b_score"},
        "covariates": ["sex", "PC1", "PC2"],
        "status_codes": {"censored": 0, "event": 1, "competing": 2},
        "index": "recruitment",
        "age_at_recruitment": "age_at_recruitment",
    }
    plan = {
        "data": "simulated.csv",
        "cohort": stated,
        "horizons": [5, 10],
        "thresholds": [0.2, 0.4],
        "pairs": [["a+b", "a"]],
        "subgroups": ["sex", "ancestry"],
        "validation": {"n_boot": 4},  # the gate's work does not depend on their number
        "disclosure": policy,
    }
    cohort = prs_cohort(data, **stated)
    shares = {"EUR": 0.8, "AFR": 0.12, "SAS": 0.06, "EAS": 0.02}
    ancestry = np.random.default_rng(2).choice(list(shares), len(cohort.data), p=list(shares.values()))
    subgroups = pd.DataFrame({"sex": cohort.data["sex"], "ancestry": pd.Categorical(ancestry)})
    with warnings.catch_warnings(action="ignore"):
        return analyse(StudyInputs(Parameters.model_validate(plan | keys), cohort, subgroups), progress=False)


def cells(results, main_models):
    """Per table, the numbers that describe persons: all of them, and those not of a side model."""
    counts = {}
    for name, frame in results.items():
        table = tables.declared(name)
        if table.rules and table not in NOT_COMPARED:
            described = [
                c
                for c in frame
                if c in table.column_names
                and table.column(c).kind not in (Kind.KEY, Kind.PRIVATE, Kind.EXTREME, Kind.TERM)
            ]
            filled, models = frame[described].notna().sum(axis=1), frame.filter(["model", "full", "reduced"])
            counts[name] = filled.sum(), filled[(models.isna() | models.isin(main_models)).all(axis=1)].sum()
    return pd.DataFrame(counts, index=["all", "main"]).T


def measured(n, policy, **keys):
    analysis = study(n, policy, **keys)
    start = time.process_time()
    (protected,) = protect([analysis], resolve_policy(policy))
    seconds = time.process_time() - start
    return protected, {
        "persons": n,
        "events": analysis.tables[tables.COHORT_COUNTS]["n_events"][0],
        "policy": policy,
        "gate (s)": round(seconds, 1),
    }


def main():
    if "--limits" in sys.argv:
        print(
            pd.DataFrame([measured(n, "default", **AT_THE_LIMITS)[1] for n in (1_500, 20_000)]).to_string(
                index=False
            )
        )
        return
    rows = []
    for n in SIZES:
        possible = cells(study(n, "off").tables, ["base", "a+b"])
        for policy in ("default", "all-of-us"):
            protected, row = measured(n, policy)
            shown = (
                cells(protected.tables, ["base", "a+b"])
                .reindex(possible.index, fill_value=0)
                .clip(upper=possible)
            )
            shares = (100 * shown.sum() / possible.sum()).round(1)
            rows.append(
                row
                | {
                    "% shown": shares["all"],
                    "% without side models": shares["main"],
                    "model.json": bool(protected.export),
                }
            )
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
