import numpy as np
import pytest
from great_tables import GT

import prsladder as prs
from prsladder.display.table import HIDDEN
from prsladder.display.wording import STAMP
from tests.display.frames import AWKWARD
from tests.display.reading import rows_of


def by_label(gt):
    return {row[0]: row[1:] for row in rows_of(gt)}


def test_the_cohort_by_status(make_cohort):
    cohort = make_cohort(covariates=["sex", "birth_year"])
    table = prs.describe_cohort(cohort, label={"sex": "Sex", "birth_year": "Year of birth"})
    assert isinstance(table, GT)
    rows = by_label(table)
    assert list(rows)[:9] == [
        *["Characteristic", "Persons", "Age at first diagnosis", "onset", "progression"],
        *["Sex", "Male", "Female", "Year of birth"],
    ]
    assert rows["Characteristic"] == ["No second event", "Second event"]
    for status, part in cohort.data.groupby("status"):
        men, raw = part["sex"] == "Male", cohort.raw_scores().loc[part.index, "onset"]
        assert rows["Persons"][status] == f"{len(part):,}"
        assert rows["Male"][status] == f"{men.sum():,} ({men.mean():.1%})"
        assert (
            rows["Age at first diagnosis"][status]
            == f"{part['age_t1'].mean():.1f} ({part['age_t1'].std():.1f})"
        )
        assert float(rows["onset"][status].split()[0].replace("−", "-")) == pytest.approx(
            raw.mean(), abs=0.006
        )
        assert rows["Year of birth"][status].startswith(f"{part['birth_year'].mean():.0f} (")


def test_the_cohort_by_sample(cohort, external):
    rows = by_label(prs.describe_cohort(cohort, external))
    assert rows["Characteristic"] == ["Development", "External"]
    status = [sample.data["status"] for sample in (cohort, external)]
    assert rows["Second event"] == [f"{s.sum():,} ({s.mean():.1%})" for s in status]


def test_event_labels_name_the_columns(make_cohort, with_death):
    assert rows_of(prs.describe_cohort(with_death, overall=True))[0][1:] == [
        "All",
        "Neither event",
        "CAD",
        "Death",
    ]
    assert rows_of(prs.describe_cohort(make_cohort(event_labels={"event": "CAD"})))[0][1:] == [
        "No CAD",
        "CAD",
    ]


def test_kinds_of_rows(make_cohort):
    def edit(data):
        place = np.arange(len(data))
        return data.assign(smoker=place % 2, k=place % 3, tiny=data["onset_score"] * 1e-5)

    entry = {"index": "recruitment", "age_at_recruitment": "age_at_recruitment"}
    cohort = make_cohort(edit=edit, scores={"tiny": "tiny"}, covariates=["smoker", "k"], **entry)
    rows = by_label(prs.describe_cohort(cohort))
    censored = cohort.data[cohort.data["status"] == 0]
    assert rows["smoker"][0].startswith(f"{censored['smoker'].sum():,.0f} (")
    assert rows["Prevalent at recruitment"][0].startswith(
        f"{(censored['t1_status'] == 'prevalent').sum():,} ("
    )
    assert by_label(prs.describe_cohort(cohort, overall=True))["tiny"][0].endswith(
        f"({cohort.scores['sd'].iloc[0]:.7f})"
    )
    assert {"0", "1", "2"} <= set(rows)
    chosen = prs.describe_cohort(
        cohort, None, "{median} [{q25}]", {"k": 3}, type={"k": "continuous"}, include=["k", "age_t1"]
    )
    assert [row[0] for row in rows_of(chosen)][2:] == ["k", "Age at first diagnosis", "Median [Q1]."]
    assert by_label(chosen)["k"][0] == "1.000 [0.000]"


def test_small_cells_are_hidden_unless_control_is_off(make_cohort):
    def edit(data):
        rare = data.index.isin(
            [*data.index[data["exit_status"] == 1][:3], *data.index[data["exit_status"] == 0][:40]]
        )
        return data.assign(site=np.where(rare, "north", "south"))

    cohort = make_cohort(edit=edit, covariates=["site"])
    protected, exact = (by_label(prs.describe_cohort(cohort, disclosure=policy)) for policy in (None, "off"))
    assert exact["north"][1].startswith("3 (")
    assert protected["north"][1] == protected["south"][1] == "hiddena"
    assert f"a {HIDDEN.note}" in protected
    assert STAMP in exact
    assert STAMP not in protected


def test_the_range_needs_control_off(cohort):
    with pytest.raises(prs.InputError, match="one person's value"):
        prs.describe_cohort(cohort, statistic="{min} to {max}")
    ages = cohort.data.loc[cohort.data["status"] == 0, "age_t1"]
    rows = by_label(prs.describe_cohort(cohort, statistic="{min} to {max}", disclosure="off"))
    assert rows["Age at first diagnosis"][0] == f"{ages.min():.1f} to {ages.max():.1f}"


def test_levels_appear_as_typed(make_cohort):
    cohort = make_cohort(edit=lambda data: data.assign(x=np.resize(AWKWARD, len(data))), covariates=["x"])
    assert set(AWKWARD) <= set(by_label(prs.describe_cohort(cohort)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": {"onst": "x"}}, "Did you mean 'onset'"),
        ({"include": ["nothing"]}, "`include` must be one of"),
        ({"type": {"onset": "binary"}}, "'continuous', 'categorical'"),
        ({"statistic": "{average}"}, "'mean'"),
        ({"statistic": 3}, "must be a text"),
        ({"digits": -1}, "whole number"),
        ({"newdata": "other"}, "`newdata` must be"),
        ({"disclosure": "of"}, "off"),
    ],
)
def test_bad_cohort_options(cohort, options, message):
    with pytest.raises(prs.InputError, match=message):
        prs.describe_cohort(cohort, **options)


def test_newdata_must_follow_the_same_rules(cohort, make_cohort):
    with pytest.raises(prs.PrsladderError, match="differs from the development cohort"):
        prs.describe_cohort(cohort, make_cohort(covariates=["sex"]))


def percent(risk):
    return f"{risk:.1%}" if risk < 0.1 else f"{risk:.0%}"


@pytest.fixture(scope="module")
def quartiles(with_death):
    return prs.cumulative_risk(with_death, "progression", times=[5, 10], groups=4)


@pytest.mark.parametrize(
    ("event", "column", "name"), [("event", "risk", "CAD"), ("competing", "competing_risk", "Death")]
)
def test_risks_by_quartile(quartiles, event, column, name):
    rows = by_label(prs.describe_risk(quartiles, event))
    assert rows["Group of progression"] == ["N", f"Cumulative incidence of {name} (95% CI)"]
    for label, own in quartiles.risks.groupby("label"):
        values = own[[column, f"{column}_lower", f"{column}_upper"]].to_numpy()
        assert rows[label] == [
            str(own["n"].iloc[0]),
            *("{} ({}, {})".format(*map(percent, v)) for v in values),
        ]


def test_risks_with_counts(quartiles):
    rows = by_label(prs.describe_risk(quartiles, statistic="{risk} ({n_events} events)", disclosure="off"))
    last = quartiles.risks.iloc[-1]
    assert rows["4 (highest)"][-1] == f"{percent(last['risk'])} ({last['n_events']} events)"
    assert rows["Group of progression"][-1] == "Cumulative incidence of CAD"


def test_unsupported_and_hidden_risks_differ(cohort):
    risk = prs.cumulative_risk(cohort, None, times=[0.1, 10, 90])
    assert 0 < risk.risks["n_events"].iloc[0] < 10
    rows = by_label(prs.describe_risk(risk, missing="n/a"))
    assert rows["All persons"][1::2] == ["hiddena", "n/a"]
    assert any("Kaplan–Meier" in note and "n/a unless" in note and "50 persons" in note for note in rows)


def test_a_negative_sign_is_explained(make_cohort):
    cohort = make_cohort(signs={"onset": -1})
    assert (
        "Group 1 has the highest raw scores"
        in prs.describe_risk(prs.cumulative_risk(cohort, "onset", 5)).as_raw_html()
    )
    top = prs.describe_risk(prs.cumulative_risk(cohort, "onset", 5, cut_probs=0.9)).as_raw_html()
    assert "90-100% (raw 0-10%)" in top
    assert "after its sign" in top


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "competing"}, "needs a cohort with competing events"),
        ({"event": "both"}, "must be one of"),
        ({"statistic": "{risk} {n_competing}"}, "needs a cohort with competing events"),
        ({"statistic": "{n_events}"}, "needs one of"),
        ({"statistic": "{risk} {risk.__class__}"}, "must be one of"),
        ({"missing": None}, "must be a text"),
    ],
)
def test_bad_risk_options(cohort, options, message):
    with pytest.raises(prs.InputError, match=message):
        prs.describe_risk(prs.cumulative_risk(cohort, None, 5), **options)
