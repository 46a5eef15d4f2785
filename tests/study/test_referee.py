"""The plan's keys for blocks, options, shape and bands reach the library, the release and the report."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder as pl
from prsladder.report.composition import compose
from prsladder.report.exhibits import FigureExhibit, TableExhibit
from prsladder.study.plan.parameters_file import read_parameters
from prsladder.study.plan.shared import plan_of
from prsladder.tables import declared
from tests.study.studies import SIMULATED, prsladder, quick_study, simulated

DATA = simulated(2400).assign(
    centre=np.resize(["a", "b", "c"], 2400), family=np.arange(2400) // 3, w=np.resize([1, 2.5, 4, 1], 2400)
)
COHORT = pl.prs_cohort(DATA, **SIMULATED)


def study_of(folder, data=DATA, **keys):
    return pl.load_study(quick_study(folder, data, **{"parts": "hazard_ratios"} | keys))


def report_of(release):
    """Its sentences, and the ids of its exhibits."""
    contents = [each for section in compose(release).values() for each in section]
    exhibits = {each.id for each in contents if isinstance(each, TableExhibit | FigureExhibit)}
    return " ".join(each for each in contents if isinstance(each, str)), exhibits


def same(table, expected):
    assert_allclose(table[["estimate", "se"]].astype(float), expected[["estimate", "se"]], atol=1e-8)


def test_blocks_give_minimally_and_fully_adjusted_ratios_on_the_same_persons(tmp_path):
    data = DATA.assign(PC2=DATA["PC2"].where(DATA.index > 99))
    ladder = {"blocks": {"clinical": ["PC2", "centre"]}, "models": ["onset", "clinical"]}
    study = study_of(tmp_path, data, ladder=ladder)
    found = study.results["ladder_coefficients"].query("term == 'onset'")
    for row, more in enumerate([[], ["PC2", "centre"]]):
        cohort = pl.prs_cohort(data[100:], **SIMULATED | {"covariates": ["sex", "PC1", *more]})
        same(found[row : row + 1], pl.fit_ladder(cohort).summary())
    assert study.results["ladder_tests"].query("full == 'clinical'")["df"].item() == 3
    assert "The block ‘clinical’ holds PC2 and centre." in report_of(study.write())[0]


@pytest.mark.slow
def test_a_ladder_without_a_scores_own_model_is_evaluated_and_validated_elsewhere(tmp_path):
    ladder = {"blocks": {"clinical": ["PC2"]}, "models": ["clinical"]}
    here = study_of(tmp_path / "a", ladder=ladder, parts=["risks", "performance"]).write()
    there = study_of(
        tmp_path / "b", simulated(1500, 2), model=str(here.folder / "model.json"), parts="performance"
    ).write()
    for release in (here, there):
        assert list(release.results["discrimination_models"]["model"]) == [
            "base",
            "clinical",
            "clinical+onset",
        ]
        assert " nan" not in report_of(release)[0]
    assert "the change that is due to the score" in report_of(here)[0]


def test_a_study_of_many_scores_has_a_ladder_in_proportion(tmp_path):
    scores = {f"s{k}": np.random.default_rng(k).normal(size=len(DATA)) for k in range(9)}
    study = study_of(
        tmp_path, DATA.assign(**scores), cohort=SIMULATED | {"scores": list(scores)}, pairs=[["s1+s0", "s0"]]
    )
    assert len(study.results["ladder_table"]) == 21


@pytest.mark.slow
def test_a_fading_effect_gets_its_periods_and_a_steady_one_no_exhibit(tmp_path):
    random = np.random.default_rng(5)
    early = random.exponential(np.exp(-0.8 * COHORT.data["onset"]) / 0.08)
    time = np.where(early < 2, early, 2 + random.exponential(1 / 0.05, len(early)))
    fading = DATA.assign(
        exit_status=(time < 12) * 1, age_at_exit=DATA["age_at_diagnosis"] + time.clip(0.01, 12)
    )
    release = study_of(
        tmp_path / "a", fading, cohort=SIMULATED | {"status_codes": {"censored": 0, "event": 1}}
    ).write()
    periods = release.results["period_coefficients"]
    assert periods["start"].tolist() == [0, *periods["end"][:2]] and periods["end"].iloc[-1] == np.inf
    assert periods["hr_lower"][0] > 1.8 and periods["hr_lower"][2] < 1 < periods["hr_upper"][2]
    assert release.results["proportional_hazards"]["p_value"].item() < 1e-6 and "n_events" not in periods
    assert "periods" in report_of(release)[1]
    assert (
        not {"periods", "score-spline", "score-groups", "trends"}
        & report_of(study_of(tmp_path / "b", simulated(2400, 2)).write())[1]
    )


def test_the_shape_of_an_effect_is_released_without_thin_groups(tmp_path):
    study = study_of(
        tmp_path, ladder={"shape": {"groups": 4, "cut_probs": [0.9, 0.998]}}, disclosure={"min_count": 20}
    )
    ladder, release = pl.fit_ladder(COHORT), study.write()
    same(study.results["quantile_coefficients"], pl.quantile_hazard_ratios(ladder, "onset", 4))
    same(study.results["top_coefficients"], pl.quantile_hazard_ratios(ladder, "onset", cut_probs=0.9)[1:])
    same(study.results["score_spline"], pl.score_spline(ladder, "onset").curve.query("n >= 20"))
    assert not any("n" in release.results[name] for name in ("score_spline", "quantile_coefficients"))
    text, exhibits = report_of(release)
    assert {"score-spline", "score-groups"} <= exhibits and "its top 0.2%" in text


OPTIONS = {
    "strata": ({"strata": "centre"}, {"strata": DATA["centre"]}),
    "sex": ({"strata": "sex"}, {"strata": "sex"}),
    "families": ({"cluster": "family"}, {"cluster": DATA["family"]}),
    "king": ({"cluster": {"file": "king.kin0"}}, {"cluster": DATA["family"]}),
    "plink": ({"cluster": {"file": "plink.genome"}}, {"cluster": DATA["family"]}),
    "weights": ({"weights": "w"}, {"weights": DATA["w"]}),
    "early": ({"period": [0, 3]}, {"period": [0, 3]}),
    "fine-gray": ({"hazard": "subdistribution"}, {"hazard": "subdistribution"}),
}


def test_each_option_is_a_line_of_the_plan(tmp_path):
    """Both tables of pairs link each person to the next, and say which of these pairs are related."""
    pairs = list(zip(DATA["IID"], DATA["IID"][1:], np.diff(DATA["family"]) == 0, strict=False))
    king = "".join(f"0\t{a}\t0\t{b}\t{0.05 if related else 0.04}\n" for a, b, related in pairs)
    plink = "".join(
        f"    0 {a:>12}    0 {b:>12}  UN  {0.5 if related else 0.08:.4f}\n" for a, b, related in pairs
    )
    (tmp_path / "king.kin0").write_text(f"#FID1\tIID1\tFID2\tIID2\tKINSHIP\n{king}")
    (tmp_path / "plink.genome").write_text(f" FID1         IID1 FID2         IID2  RT  PI_HAT\n{plink}")
    study = study_of(tmp_path, sensitivity={name: {"ladder": keys} for name, (keys, _) in OPTIONS.items()})
    overview = study.results["overview"].set_index("analysis")
    for name, (_, arguments) in OPTIONS.items():
        same(overview.loc[[name]], pl.fit_ladder(COHORT, **arguments).summary())


@pytest.mark.slow
def test_options_are_stated_in_the_report_and_leave_the_risks_alone(tmp_path):
    ladder = {"hazard": "subdistribution", "cluster": "family", "period": [0, 5]}
    plain, robust = (
        study_of(tmp_path / k, parts="performance", ladder=x) for k, x in {"a": {}, "b": ladder}.items()
    )
    assert plain.results["discrimination_models"].equals(robust.results["discrimination_models"])
    text = report_of(robust.write())[0]
    assert all(words in text for words in ("Fine–Gray", "robust Wald tests", "from 0 to 5"))
    assert "likelihood-ratio" not in text


def test_bands_keep_their_ranks_where_one_is_too_small(tmp_path):
    cuts = [50, 50.05, 60]
    study = study_of(tmp_path, parts="subgroups", bands={"age_t1": cuts})
    expected = pl.compare_subgroups(
        pl.fit_ladder(COHORT), COHORT.data["age_t1"].mask(lambda age: (age >= 50) & (age < 50.05)), bands=cuts
    )
    same(study.results["subgroup_coefficients"], expected.coefficients)
    same(study.results["subgroup_trends"], expected.trends)
    text, exhibits = report_of(study.write())
    assert "subgroups by age at diagnosis" in text and "trends" in exhibits


@pytest.mark.slow
def test_blocks_shape_and_trends_are_pooled(tmp_path):
    keys = {
        "parts": "subgroups",
        "bands": {"age_t1": 55},
        "ladder": {"shape": "yes", "blocks": {"pc": "PC2"}},
    }
    sites = [study_of(tmp_path / str(k), simulated(2400, k), **keys).write() for k in (1, 2)]
    pooled = pl.pool_results([site.folder for site in sites])
    for name in ("top_coefficients", "quantile_coefficients", "score_spline", "subgroup_trends"):
        table = pooled.tables[f"pooled_{name}"].query("n_sites == 2")
        keys = list(declared(name).keys)
        own = pd.concat(site.results[name] for site in sites).merge(table[keys][-1:])
        assert table["fixed_estimate"].iloc[-1] == pytest.approx(
            np.average(own["estimate"], weights=own["se"] ** -2)
        )


@pytest.mark.parametrize(
    ("values", "sign", "groups"),
    [
        (np.repeat([0, 1, 2], [1500, 700, 200]), 1, {"Value 0": 1500, "Value 1": 700, "Value 2": 200}),
        (np.repeat([0, 1, 2], [2100, 293, 7]), 1, {"Value 0": 2100, "Value 1 or more": 300}),
        (np.repeat([0, 1], [2200, 200]), -1, {"Value 1": 200, "Value 0": 2200}),
        (np.append(np.zeros(2000), np.linspace(0.1, 1.9, 400)), 1, {"Value 0": 2000, "Value over 0": 400}),
    ],
)
@pytest.mark.slow
def test_an_allele_count_gets_risk_by_value(tmp_path, values, sign, groups):
    keys = {"parts": "risks", "cohort": SIMULATED | {"signs": {"onset": sign}}}
    release = study_of(tmp_path, DATA.assign(onset_score=values), **keys).write()
    risks = release.results["cumulative_risk_risks"]
    assert list(zip(risks["label"], risks["n"], strict=True)) == list(groups.items())
    assert risks["risk"].notna().all() and "cumulative_risk_top" not in release.results
    for figure in (each for section in compose(release).values() for each in section):
        if isinstance(figure, FigureExhibit) and figure.id.startswith("risk-"):
            assert "Value 0" in [text.get_text() for key in figure.draw().legends for text in key.get_texts()]


def test_a_period_with_few_events_is_refused(tmp_path):
    with pytest.raises(pl.DataError, match="events fall in `ladder"):
        study_of(tmp_path, ladder={"period": [0, 0.02]}).write()


def test_a_level_with_few_events_in_the_period_is_hidden(tmp_path):
    time, event = DATA["age_at_exit"] - DATA["age_at_diagnosis"], DATA["exit_status"] == 1
    flag = (time > 3) & (DATA.index % 4 == 0) | (event & (time < 2)).pipe(
        lambda early: early & (early.cumsum() <= 2)
    )
    keys = {"cohort": SIMULATED | {"covariates": "flag"}, "ladder": {"period": [0, 2]}}
    shown = study_of(tmp_path, DATA.assign(flag=flag * 1), **keys).write().results["ladder_coefficients"]
    assert (
        shown.query("term == 'flag'")["hr"].isna().all()
        and shown.query("term == 'onset'")["hr"].notna().all()
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ladder": {"models": ["onst"]}}, "Did you mean 'onset'"),
        ({"ladder": {"blocks": {"onset": ["PC2"]}}}, "cannot name a block"),
        ({"ladder": {"blocks": {"x": ["onset"]}}}, "only covariates"),
        ({"ladder": {"period": [3, 1]}}, "does not end after"),
        ({"ladder": {"spline_df": {"onset": 3}}}, "ladder.shape"),
        ({"ladder": {"shape": {"groups": 3, "reference": 4}}}, "only 3 groups"),
        ({"bands": {"PC1": 0}, "subgroups": "PC1"}, "remove that name"),
    ],
)
def test_faulty_keys(tmp_path, keys, message):
    with pytest.raises(pl.InputError, match=message):
        read_parameters(quick_study(tmp_path, DATA[:5], **keys))


def test_sites_agree_on_using_strata_and_not_on_their_column(tmp_path):
    plans = [
        plan_of(read_parameters(quick_study(tmp_path, DATA[:5], ladder=x)))
        for x in ({"strata": "a"}, {"strata": "b"}, {})
    ]
    assert plans[0] == plans[1] != plans[2] and set(plans[2]["ladder"]) == {
        "spline_df",
        "design",
        "entry_cuts",
    }


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        (
            {"mean": DATA["onset_score"] / 1e5 + DATA["PC2"] * 1e-9},
            {"scores": ["onset_score", "mean"]},
            "'mean' is nearly",
        ),
        (
            {"years": DATA["age_at_diagnosis"]},
            {"covariates": "years"},
            "'years' is collinear with the age at diagnosis",
        ),
        (
            {f"f{k}": [f"x{i % (40 + k)}" for i in range(2400)] for k in range(9)},
            {"covariates": [f"f{k}" for k in range(9)]},
            "300 terms",
        ),
    ],
)
def test_check_refuses_terms_that_cannot_be_fitted(tmp_path, columns, keys, message):
    ran = prsladder("check", quick_study(tmp_path, DATA.assign(**columns), cohort=SIMULATED | keys))
    assert ran.exit_code and message in ran.output
