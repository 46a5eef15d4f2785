"""Ladders of blocks and of chosen models."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.specification import LadderSpec, blocks_of
from tests.cohorts import COMPETING, biobank, cohort_of

STORED = Path(__file__).with_name("model-format-2.json")
DATA = biobank(900).assign(stage=["I", "II", "III"] * 300)
BLOCKS = {"clinical": ["PC1", "stage"]}


def clinical_ladder():
    cohort = cohort_of(DATA, covariates=["sex", "PC1", "stage"], **COMPETING)
    return prsladder.fit_ladder(cohort, blocks=BLOCKS, models=["onset", "clinical", "onset + clinical"])


def test_a_block_is_its_covariates_and_counts_their_coefficients():
    ladder = clinical_ladder()
    assert list(ladder.models) == [
        "base",
        "onset",
        "clinical",
        "clinical+onset",
        "clinical+onset+progression",
    ]
    for covariates, rows in [(["sex"], [0, 1]), (["sex", "PC1", "stage"], [2, 3])]:
        plain = prsladder.fit_ladder(cohort_of(DATA, covariates=covariates, **COMPETING))
        assert_allclose(ladder.table["loglik"][rows], plain.table["loglik"][:2], rtol=1e-12)
    tests = prsladder.compare_ladder(ladder, [("clinical", "base"), ("clinical+onset", "base")])
    assert tests["df"].tolist() == [3, 4] and tests["added"].tolist() == ["clinical", "clinical+onset"]


def test_a_block_is_refitted_in_a_bootstrap():
    plain = prsladder.fit_ladder(cohort_of(DATA, covariates="sex", **COMPETING))
    auc = [
        prsladder.assess_discrimination(ladder, 5, validation=prsladder.bootstrap_plan(3, 1)).models["auc"][
            :2
        ]
        for ladder in (clinical_ladder(), plain)
    ]
    assert_allclose(*auc, atol=2e-3)


def test_the_stored_export_of_format_2_predicts_as_its_ladder(tmp_path):
    ladder, stored = clinical_ladder(), prsladder.load_export(STORED)
    assert stored.spec == ladder.spec and stored.to_dict()["format_version"] == 2
    for name, model in prsladder.export_ladder(ladder, 40).models.items():
        assert_allclose(
            *(prsladder.predict_risk(m, ladder.cohort.data, 5) for m in (model, stored.models[name]))
        )
    stored.holding(["PC1", "stage"]).save(tmp_path / "held.json")
    assert prsladder.load_export(tmp_path / "held.json").full_model.terms[:3] == [
        "onset",
        "progression",
        "sexFemale",
    ]


def test_the_default_ladder_grows_in_proportion():
    assert len(LadderSpec.chosen(blocks_of("abc"), None, 3).models) == 8
    names = LadderSpec.chosen(blocks_of("abcd"), None, 3, also=["d+a"]).names
    assert names == ["base", *"abcd", "a+d", "a+b+c", "a+b+d", "a+c+d", "b+c+d", "a+b+c+d"]
    assert len(LadderSpec.chosen(blocks_of(f"s{k}" for k in range(50)), None, 3).models) == 102


@pytest.mark.parametrize(("n", "models", "message"), [(51, None, "at most 50"), (9, "all", "limit of 256")])
def test_too_large_a_ladder_is_refused(n, models, message):
    with pytest.raises(prsladder.InputError, match=message):
        LadderSpec.chosen(blocks_of(f"s{k}" for k in range(n)), models, 3)
