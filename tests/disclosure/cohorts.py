"""Studies for the tests of the analysis and the gate, among them small and awkward ones."""

import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd

from prsladder import prs_cohort, simulate_prs_data
from prsladder.disclosure.gate import ExactAnalysis, pass_gate
from prsladder.disclosure.note import audit_note
from prsladder.disclosure.policy import resolve_policy
from prsladder.study.analysis import analyse, describe
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan.parameters import Parameters
from prsladder.study.protection import protect

COLUMNS = {
    "id": "IID",
    "status": "exit_status",
    "age_at_diagnosis": "age_at_diagnosis",
    "age_at_exit": "age_at_exit",
}
RECRUITMENT = {"index": "recruitment", "age_at_recruitment": "age_at_recruitment"}
COMPETING = {"status_codes": {"censored": 0, "event": 1, "competing": 2}}
EXTREME_AGE, RARE_TOWN, RARE_ANCESTRY, ID_PREFIX = 103.7193, "Zzyzx", "Quuxland", "PLANTED"


def plan_for(data, cohort=None, **plan):
    scores = {name.removesuffix("_score"): name for name in data if name.endswith("_score")}
    stated = COLUMNS | {"scores": scores, "covariates": ["sex"]} | (cohort or {})
    return {"data": "persons.csv", "cohort": stated, "horizons": [5, 10], "validation": "none"} | plan


def inputs_for(data, plan, export=None):
    parameters = Parameters.model_validate(plan)
    cohort = prs_cohort(data, reference=export) if export else prs_cohort(data, **plan["cohort"])
    subgroups = data.iloc[cohort.source_rows][list(parameters.subgroups)].astype("category")
    needed = data[[*cohort.scores["column"], *cohort.covariates]]
    missing = needed.isna().sum().rename_axis("variable").reset_index(name="n_missing")
    return StudyInputs(parameters, cohort, subgroups.reset_index(drop=True), export, missing=missing)


def analysed(data, plan, export=None):
    with warnings.catch_warnings(action="ignore"):
        return through_the_gate(analyse(inputs_for(data, plan, export), jobs=1, progress=False))


def protected_overview(data, plan):
    return through_the_gate(describe(inputs_for(data, plan))).protected


def gated_alone(exact, policy):
    return pass_gate([ExactAnalysis(exact)], policy)[0]


def through_the_gate(result):
    """An analysis's `exact` tables beside all that its release holds."""
    policy = resolve_policy(result.inputs.parameters.disclosure)
    (released,) = protect([result], policy)
    exports = {"": released.facts.export} if released.facts.export else {}
    note = audit_note({"": released.gated}, policy, exports)
    return SimpleNamespace(
        **vars(released), audit_note=note, exact=result.tables, protected=released.tables, policy=policy
    )


def awkward_study(seed):
    """Persons and a plan with 3 exclusions, rare levels, tiny subgroups, an extreme age, and by turns
    4 competing events, no censoring, tied times and delayed entry."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(250, 900))
    many_deaths, four_deaths, uncensored = seed % 4 == 1, seed % 4 == 2, seed % 3 == 0
    recruited, tied = seed % 5 == 4, seed % 5 == 3
    data = simulate_prs_data(
        n,
        seed,
        {"onset": 1.2, "progression": 1.6},
        baseline_risk=rng.uniform(0.15, 0.5),
        competing_risk=0.2 * many_deaths,
        end_year=2200 if uncensored else 2022,
        id_prefix=ID_PREFIX,
    )
    data = data[data["recruited"]].reset_index(drop=True)
    time = np.ceil(data["time_to_exit"] * 12) / 12 if tied else data["time_to_exit"]
    if tied:
        data["age_at_diagnosis"] = data["age_at_diagnosis"].round()
    data.loc[0, ["age_at_diagnosis", "age_at_recruitment"]] = EXTREME_AGE, EXTREME_AGE - 1
    data["age_at_exit"] = data["age_at_diagnosis"] + time
    if uncensored:  # until everyone's follow-up ends at 12 years
        data.loc[time > 12, "exit_status"] = 0
        data["age_at_exit"] = data["age_at_diagnosis"] + np.minimum(time, 12)
    if four_deaths:
        data.loc[rng.choice(np.flatnonzero(data["exit_status"] == 0), 4, replace=False), "exit_status"] = 2
    data.loc[rng.choice(np.arange(1, len(data)), 3, replace=False), "onset_score"] = np.nan

    data["town"] = rng.choice(["Aton", "Beeton"], len(data)).astype(object)
    if not (many_deaths or recruited):
        for status, size in [(0, rng.integers(1, 5)), (1, rng.integers(2, 5))]:
            data.loc[
                rng.choice(np.flatnonzero(data["exit_status"] == status), size, replace=False), "town"
            ] = RARE_TOWN
    ancestry = rng.choice(["EUR", "AFR", "EAS"], len(data), p=[0.75, 0.21, 0.04]).astype(object)
    ancestry[rng.choice(len(data), 5, replace=False)] = [RARE_ANCESTRY] * 3 + [None] * 2
    data["ancestry"] = pd.Series(ancestry)

    cohort = {"covariates": ["sex", "town"]} | (COMPETING if many_deaths or four_deaths else {})
    return data, plan_for(
        data,
        cohort | (RECRUITMENT if recruited else {}),
        horizons=[3, 5, 9] if seed % 2 else [5, 10],
        thresholds=[0.1, 0.2, 0.22, 0.4],
        subgroups=["sex", "ancestry"],
        guards={"min_at_risk": 20},
        validation={"n_boot": 4} if seed % 7 == 0 else "none",
        disclosure=["default", "all-of-us", "uk-biobank"][seed // 2 % 3],
    )


def with_only_counts_protected(analysis, kept_hidden=frozenset()):
    """The gate's counts, beside estimates that are exact to six digits."""
    released = dict(analysis.protected)
    for name, table in analysis.protected.items():
        if len(table) == len(analysis.exact[name]):
            counts = list(table.filter(regex="^n$|^n_(?!boot)|^observed_events$"))
            flags = [";".join(set(names.split(";")) & set(counts)) for names in table["suppressed"]]
            exact = analysis.exact[name].reset_index(drop=True).round(6)
            kept = [*counts, *kept_hidden.intersection(table)]
            released[name] = exact.assign(**table[kept], suppressed=flags)
    return released
