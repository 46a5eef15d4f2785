"""What an export holds, that it survives its file, and that a damaged file is refused."""

import copy
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import prsladder
from prsladder import DataError, InputError
from prsladder.models.export import export_from_dict
from tests.cohorts import COMPETING, FULL, RECRUITED, biobank, biobank_ladder, cohort_of


@pytest.mark.parametrize("design", ["t1", "t1_entry", "index"])
def test_a_saved_export_predicts_the_same_and_near_the_ladder(design, tmp_path):
    ladder = biobank_ladder(design)
    export = prsladder.export_ladder(ladder)
    export.save(tmp_path / "model.json")
    loaded = prsladder.load_export(tmp_path / "model.json")
    data = prsladder.prs_cohort(biobank(500, 2), reference=loaded).data
    exact, merged, reread = (
        prsladder.predict_risk(source.models[FULL], data, 6) for source in (ladder, export, loaded)
    )
    assert_array_equal(merged, reread)
    assert_allclose(merged, exact, atol=0.02)
    assert loaded.to_dict() == export.to_dict() and repr(loaded) == repr(export) and "knots" in repr(export)
    assert not any(
        f'"{person}"' in (tmp_path / "model.json").read_text() for person in ladder.cohort.data["id"][:50]
    )


@pytest.mark.parametrize("decimals", [None, 1])
def test_every_step_holds_enough_events_and_no_knot_is_an_event_time(decimals):
    ladder = biobank_ladder()
    model, data = prsladder.export_ladder(ladder, 25, decimals).models[FULL], ladder.cohort.data
    for cause, column in ((model, "status"), (model.competing, "competing")):
        knots, times = cause.baseline["time"], data.loc[data[column] == 1, "stop"]
        steps = pd.cut(times, knots).value_counts(sort=False)
        assert steps.min() >= 25 and not knots.isin(times).any()
        assert decimals or (steps.iloc[:-1] == 25).all()
    assert (data["stop"] > model.upper).sum() >= 25
    if decimals:
        assert all(
            (np.round(knots, 1) == knots).all()
            for knots in (model.baseline["time"], model.predictors[-1].spline.knots)
        )
        assert_allclose(
            prsladder.predict_risk(model, data, 6),
            prsladder.predict_risk(ladder.models[FULL], data, 6),
            atol=0.02,
        )


def test_held_covariates_sit_at_their_development_means():
    data = biobank().assign(smoker=lambda d: (d["PC2"] > 1) * 1.0)
    export = prsladder.export_ladder(
        prsladder.fit_ladder(cohort := cohort_of(data, covariates=["smoker", "PC1"], **COMPETING))
    )
    held, at_means = (
        export.holding(["smoker", "PC1"]),
        cohort.data.assign(**cohort.data[["smoker", "PC1"]].mean()),
    )
    without = prsladder.prs_cohort(
        data.drop(columns=["smoker", "PC1"]), reference=export_from_dict(held.to_dict())
    )
    assert_allclose(
        prsladder.predict_risk(held.models[FULL], without.data, 6),
        prsladder.predict_risk(export.models[FULL], at_means, 6),
    )
    assert_allclose(prsladder.describe_case_mix(held, without)["lp_mean_difference"], 0, atol=1e-12)


def test_rare_values_and_few_events_are_refused():
    data = biobank()
    rare = np.isin(data.index, data.groupby("exit_status").head(3).index)
    for column in (np.where(rare, "Rare", "A"), rare + 1):
        with pytest.raises(DataError, match="of 'x' has fewer than 10 persons") as error:
            prsladder.export_ladder(
                prsladder.fit_ladder(cohort_of(data.assign(x=column), covariates="x", **COMPETING))
            )
        assert "Rare" not in error.value.public
    with pytest.raises(DataError, match=r"\(competing event\) has fewer than 300 events"):
        prsladder.export_ladder(prsladder.fit_ladder(cohort_of(data, **COMPETING, **RECRUITED)), 300)


def test_a_file_of_format_1_still_opens():
    export = prsladder.load_export(Path(__file__).with_name("model-format-1.json"))
    person = pd.DataFrame({"age": [60.0], "a": 1.0, "sex": "M"})
    model = export.models["a"]
    relative = np.exp(
        (model.design_matrix(row := prsladder.prediction_data(person, export)) - model.means)
        @ model.coefficients
    )
    hazard = np.interp(5, model.baseline["time"], model.baseline["efron"])
    assert prsladder.predict_risk(model, row, 5, competing=False) == pytest.approx(
        -np.expm1(-hazard * relative)
    )
    assert model.coefficients["a"] == pytest.approx(0.28161857)


@cache
def stored():
    return prsladder.export_ladder(biobank_ladder("index"), 60).to_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: "", "cannot be read"),
        (lambda: json.dumps(stored())[:900], "cannot be read"),
        (lambda: "[" * 100_000, "cannot be read"),
        (lambda: "[1]", "not a prsladder export"),
        (lambda: json.dumps(stored() | {"format_version": 3}), "newer"),
        (lambda: json.dumps(stored() | {"models": {}}), "damaged"),
    ],
)
def test_unusable_files(text, message, tmp_path):
    (tmp_path / "model.json").write_text(text())
    with pytest.raises(InputError, match=message):
        prsladder.load_export(tmp_path / "model.json")


@pytest.mark.slow
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_damage_is_refused_or_leaves_a_working_export(data):
    node = damaged = copy.deepcopy(stored())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key]) or data.draw(st.integers(0, 5)) == 5:
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from(["delete", None, -1, 0, 1e6, float("nan"), "text", [], {}, True]))
    if node[key] == "delete":
        del node[key]
    try:
        export = export_from_dict(damaged)
    except InputError as error:
        assert "export" in str(error)
    else:
        assert list(export.models) == list(stored()["models"]) and FULL in repr(export)
        risks = prsladder.predict_risk(export.models[FULL], biobank_ladder().cohort.data[:5], 3)
        assert not ((risks < 0) | (risks > 1)).any()


def test_the_print_of_a_wide_export_leaves_nothing_out():
    covariates = [f"PC{k}" for k in range(1, 23)]
    cohort = cohort_of(biobank(n_pcs=22), scores="onset_score", covariates=covariates, **COMPETING)
    export = prsladder.export_ladder(prsladder.fit_ladder(cohort))
    rows = [line.split()[0] for line in repr(export).splitlines()]
    assert all(rows.count(name) == 4 for name in covariates)  # two models of each event
    assert f"{export.models['base'].predictors[-1].spline.knots[1]:.6g}" in repr(export)


def test_the_order_of_a_files_keys_changes_no_risk():
    ladder = prsladder.fit_ladder(cohort_of(biobank(), covariates=["sex", "birth_year", "PC1"], **COMPETING))
    export = prsladder.export_ladder(ladder)
    resaved = export_from_dict(json.loads(json.dumps(export.to_dict(), sort_keys=True)))
    assert resaved.models[FULL].terms != export.models[FULL].terms
    risks = [prsladder.predict_risk(each.models[FULL], ladder.cohort.data, 6) for each in (export, resaved)]
    assert_allclose(*risks, rtol=1e-10)


@pytest.mark.parametrize("unit", [1, 0.5])
def test_coarse_times_give_the_ladders_risks_unless_rs_knots_are_asked_for(unit):
    data = biobank(4000)
    data = data.assign(**data.filter(like="age_at") // unit * unit).query("age_at_exit > age_at_diagnosis")
    ladder = prsladder.fit_ladder(cohort_of(data, **COMPETING))
    sources = ladder, prsladder.export_ladder(ladder), prsladder.export_ladder(ladder, decimals=None)
    own, default, like_r = (
        prsladder.predict_risk(each.full_model, ladder.cohort.data, 1) for each in sources
    )
    assert_allclose(default, own, rtol=1e-9)
    assert (like_r < 0.85 * own).all()
