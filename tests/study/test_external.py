"""A site's own columns, codes, levels and scales, mapped onto a model from elsewhere."""

import numpy as np
import pandas as pd
import pytest

from prsladder import DataError, InputError, export_ladder, fit_ladder, load_study, predict_risk, prs_cohort
from tests.study.studies import SIMULATED, simulated, write

LOCAL = {
    "id": "person",
    "status": "outcome",
    "status_codes": {"censored": "alive", "event": "ill", "competing": "dead"},
    "age_at_diagnosis": "first",
    "age_at_exit": "last",
    "scores": {"onset": "PRS"},
    "covariates": {"sex": "gender", "PC1": "pc"},
}


@pytest.fixture(scope="module")
def export():
    data = simulated().assign(PC1=lambda frame: frame["PC1"] + 3)
    return export_ladder(fit_ladder(prs_cohort(data, **SIMULATED, signs={"onset": -1})))


@pytest.fixture(scope="module")
def external():
    return simulated(300, seed=2)


@pytest.fixture
def load(export, external, tmp_path):
    export.save(tmp_path / "model.json")
    local = pd.DataFrame(
        {
            "person": external["IID"],
            "outcome": external["exit_status"].map({0: "alive", 1: "ill", 2: "dead"}),
            "first": external["age_at_diagnosis"],
            "last": external["age_at_exit"],
            "PRS": external["onset_score"],
            "gender": (external["sex"] == "Male").astype(int),
            "pc": external["PC1"],
        }
    )

    def load(change=lambda frame: frame, cohort=None, **keys):
        keys = {"model": "model.json", "levels": {"sex": {0: "Female", 1: "Male"}}} | keys
        return load_study(write(tmp_path, {"a.csv": change(local)}, cohort=LOCAL | (cohort or {}), **keys))

    return load


def test_the_mapping_gives_the_cohort_of_the_library(load, export, external):
    study = load()
    expected = prs_cohort(external, reference=export).data
    pd.testing.assert_frame_equal(study.cohort.data, expected, check_dtype=False, check_exact=True)
    assert study.parameters.cohort.signs == {"onset": -1}
    assert study.inputs.adaptations["standardized_locally"] == []


def test_levels_in_another_letter_case_need_no_mapping(load, external):
    study = load(lambda frame: frame.assign(gender=external["sex"].astype(str).str.upper()), levels={})
    assert study.cohort.data["sex"].tolist() == external["sex"].tolist()


def test_words_can_be_mapped_onto_a_model_s_numbers(load):
    levels = {"sex": {0: "Female", 1: "Male"}, "PC1": {"low": 2, "high": 4.5}}
    study = load(lambda frame: frame.assign(pc=["low", "high", None] * 100), levels=levels)
    assert study.cohort.data["PC1"].tolist() == [2, 4.5] * 100


@pytest.mark.parametrize("rescale", [lambda x: x * 2000, lambda x: x / 2000, lambda x: x + 30])
def test_a_score_on_another_scale_is_refused_unless_standardized_locally(load, external, rescale):
    def change(frame):
        return frame.assign(PRS=rescale(frame["PRS"]))

    with pytest.raises(DataError, match=r"far off the model's scale.*standardize_locally"):
        load(change)
    study = load(change, standardize_locally=True)
    score = external["onset_score"]
    np.testing.assert_allclose(study.cohort.data["onset"], -(score - score.mean()) / score.std(), atol=1e-9)
    assert study.inputs.adaptations["standardized_locally"] == ["onset"]


def test_a_shift_that_ancestry_could_cause_is_kept(load):
    shifted = load(lambda frame: frame.assign(PRS=frame["PRS"] + 1.5))
    assert shifted.cohort.data["onset"].mean() == pytest.approx(-1.5, abs=0.2)


def test_a_local_covariate_is_held_at_its_development_mean(load, export, external):
    study = load(lambda frame: frame.drop(columns="pc"), local_covariates=["PC1"])
    at_the_mean = prs_cohort(external.assign(PC1=simulated()["PC1"].mean() + 3), reference=export)
    held = predict_risk(study.inputs.export.models["onset"], study.cohort.data, horizon=5)
    np.testing.assert_allclose(held, predict_risk(export.models["onset"], at_the_mean.data, horizon=5))
    assert study.inputs.adaptations["held_at_development_means"] == ["PC1"]


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"levels": {}}, DataError, "levels that the model lacks; it has 'Male', 'Female'"),
        ({"cohort": {"scores": {"other": "PRS"}}}, InputError, "needs the score 'onset'"),
        ({"cohort": {"entry_lag": 1}}, InputError, "made with `entry_lag: 0.0`"),
        ({"cohort": {"signs": {"onset": 1}}}, InputError, "made with `signs"),
        (
            {"cohort": {"status_codes": {"censored": ["alive", "dead"], "event": "ill"}}},
            InputError,
            "competing",
        ),
        ({"cohort": {"covariates": {"sex": "gender"}}}, DataError, "Column 'PC1' .* is not in"),
        ({"local_covariates": ["PC_1"]}, InputError, "Did you mean 'PC1'"),
        ({"model": "nothing.json"}, InputError, "no site and no file"),
        ({"model": "a.csv"}, InputError, "a.csv"),
    ],
)
def test_what_cannot_be_mapped_is_refused(load, keys, error, message):
    with pytest.raises(error, match=message):
        load(**keys)
