"""Small protected frames with known values, in the layout of a release's results."""

from itertools import combinations, product

import numpy as np
import pandas as pd

AWKWARD = ["018", "no", "<b>", "$5_a$", "=1+1", "{{< env X >}}"]


def frame(rows):
    return pd.DataFrame(rows).assign(suppressed="")


def hide(table, rows, *columns):
    """What the gate does to a cell: empty it, and name it in `suppressed`."""
    table = table.astype(dict.fromkeys(columns, float))
    table.loc[rows, list(columns)] = np.nan
    table.loc[rows, "suppressed"] += ";" + ";".join(columns)
    return table


def around(name, value, margin):
    return {name: value, f"{name}_lower": value - margin, f"{name}_upper": value + margin}


def rungs(scores):
    return ["+".join(subset) for size in range(len(scores)) for subset in combinations(scores, size + 1)]


def coefficients(scores, top=1.4):
    return frame(
        {"model": model, "term": term}
        | around("hr", top - 0.07 * model.count("+") - 0.1 * scores.index(term), 0.1)
        for model in rungs(scores)
        for term in model.split("+")
    )


def _risk_row(group, time, groups):
    label = f"{group}{' (lowest)' * (group == 1)}{' (highest)' * (group == groups)}"
    counts = {"n": 4000, "n_at_risk": 4000 - 200 * time, "n_events": (20 + 10 * group) * time}
    return (
        {"group": group, "label": label if groups > 1 else "All persons", "time": time}
        | counts
        | {"n_competing": 25 * time, "n_censored": 100 * time}
        | around("risk", 0.005 * (group + 1) * time, 0.003 * time**0.5)
        | around("competing_risk", 0.008 * time, 0.002 * time**0.5)
    )


def risks(groups=3, times=(5, 10, 15)):
    return frame(_risk_row(g, t, groups) for g, t in product(range(1, groups + 1), times))


def curves(groups=3):
    return risks(groups, range(16)).assign(supported=True)


def performance(models, horizons=(5, 10), evaluation="external"):
    return frame(
        {"model": model, "horizon": horizon, "evaluation": evaluation, "slope": 0.93, "slope_se": 0.08}
        | around("auc", 0.6 + 0.01 * i, 0.02)
        | around("brier", 0.01 * horizon - 0.001 * i, 0.004)
        | around("oe_ratio", 1.05, 0.1)
        | {"prevalence": 0.2, "share_low": 0.1, "share_high": 0.1, "flagged": False}
        for horizon, (i, model) in product(horizons, enumerate(models))
    )


def pairs(models, evaluation="apparent"):
    return frame(
        {"full": full, "reduced": models[0], "horizon": horizon, "evaluation": evaluation}
        | around("delta_auc", 0.01 * i, 0.012)
        | around("delta_brier", -0.001 * i, 0.002)
        for horizon, (i, full) in product((5, 10), enumerate(models[1:], 1))
    )


def risk_groups(models):
    return frame(
        {"model": model, "horizon": 10, "group": g, "expected_risk": 0.04 * g, "observed_risk": 0.044 * g}
        | {"observed_risk_se": 0.01, "risk": 0.04 * g, "refit_median": 0.041 * g}
        | {"refit_lower": 0.035 * g, "refit_upper": 0.046 * g}
        for model, g in product(models, range(1, 9))
    )


def smooth_curve(models, evaluations=("external",)):
    return frame(
        {"model": model, "horizon": 10, "evaluation": name, "predicted": x, "observed": x * (1.1 - 0.1 * i)}
        for model, (i, name), x in product(models, enumerate(evaluations), np.linspace(0.03, 0.35, 9))
    )


def net_benefit(models, thresholds=(0.05, 0.1, 0.15, 0.2, 0.25, 0.3)):
    def rows(name, benefit):
        return [
            {"model": name, "horizon": 10, "evaluation": "apparent", "threshold": t, "prevalence": 0.2}
            | around("net_benefit", benefit(t), 0.01)
            | around("standardized_net_benefit", benefit(t) / 0.2, 0.05)
            for t in thresholds
        ]

    own = [
        row for i, m in enumerate(models) for row in rows(m, lambda t, i=i: 0.2 * np.exp(-t * (8 - i / 3)))
    ]
    return frame(own), frame(rows("", lambda t: 0.2 - 0.8 * t / (1 - t))).drop(columns="model")


def predictiveness_curve(models):
    return frame(
        {"model": m, "horizon": 10, "evaluation": "apparent", "percentile": p}
        | {"risk": 1 / (1 + 4 * ((1 - p) / p) ** (0.1 + 0.1 * i))}
        for (i, m), p in product(enumerate(models), np.arange(1, 100) / 100)
    )


def histogram(scores):
    edges, n = [np.nan, -2, -1, -0.5, 0, 0.5, 1, 2, np.nan], [23, 136, 150, 191, 191, 150, 136, 23]
    return frame(
        {
            "score": score,
            "lower": lower,
            "upper": upper,
            "n": count,
            "density": count / 1000 / (upper - lower),
        }
        for score in scores
        for lower, upper, count in zip(edges, edges[1:], n, strict=False)
    )


def subgroups(scores, levels):
    rows = [
        {"variable": variable, "subgroup": level, "term": term, "n": 5000, "n_events": 800}
        | around("hr", 1.2 + 0.05 * i, 0.1)
        for variable, names in {"sex": ["F", "M"], "ancestry": levels}.items()
        for (i, level), term in product(enumerate(names), scores)
    ]
    tests = [
        {"variable": v, "term": t, "p_value": p}
        for v, p in [("sex", 0.31), ("ancestry", 1e-5)]
        for t in scores
    ]
    return frame(rows), frame(tests)


def pooled(sites):
    keys = {"model": "onset+progression", "term": "onset"}
    summary = keys | {"n_sites": len(sites), "i_squared": 41.6} | around("hr", 1.25, 0.15)
    summary |= around("hr_fixed", 1.24, 0.04) | {"hr_prediction_lower": 0.3, "hr_prediction_upper": 5.2}
    return frame([summary]), frame(
        keys
        | {"site": site, "n": 9000, "n_events": 1200, "weight": 100 / len(sites)}
        | around("hr", 1.15 + 0.05 * i, 0.08)
        for i, site in enumerate(sites)
    )
