"""What the sections say. Nothing here needs Quarto."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prsladder import fit_ladder, minimum_sample_size, prs_cohort
from prsladder.report.checklist import PRS_RS, missing_text
from prsladder.report.composition import compose
from prsladder.report.exhibits import FigureExhibit, TableExhibit
from prsladder.report.findings import Findings, percentile
from prsladder.report.project import choose_template
from prsladder.report.prose import strong, to_markdown
from prsladder.report.sections.sample_size import _fitted_r_squared
from prsladder.report.tripod import TRIPOD_AI
from prsladder.study.plan.reporting import Reporting
from tests.report.studies import COHORT, exhibits, prose, table_rows

KEYS = {"horizon", "time", "group", "threshold", "prob", "cut_prob", "percentile", "bin", "n_sites", "status"}


@pytest.fixture(params=["awkward", "unprotected", "four_scores", "west", "pooled"])
def release(request):
    if request.param in ("west", "pooled"):
        return request.getfixturevalue("sites")[request.param]
    return request.getfixturevalue(request.param)


def check_reads_well(release, absent=frozenset()):
    """No hole in a sentence, no reference to nothing, and no exhibit that is empty or never mentioned."""
    text = " ".join(prose(release).values())
    assert not re.search(r"\b(nan|None|False|True|inf)\b(?! is)| –[ ,.%)]|\(\)| [,.] |\{\w+[(.\[]", text)
    made = {f"{'tbl' if isinstance(e, TableExhibit) else 'fig'}-{e.id}" for e in exhibits(release)}
    assert len(made) == len(exhibits(release))
    assert set(re.findall(r'target="((?:tbl|fig)-[^"]+)"', text)) == made
    assert not any(e.table.empty for e in exhibits(release) if isinstance(e, TableExhibit))
    template = choose_template(None, release.manifest["kind"]).read_text(encoding="utf-8")
    places = set(re.findall(r"\{#((?:sec|source)-[\w-]+)\}", template + text))
    linked = {place for e in exhibits(release) for place in getattr(e, "places", [])}
    assert linked | set(re.findall(r'(?:\(#|target=")((?:sec|source)-[\w-]+)', text)) <= places | absent


def test_the_report_reads_well_and_its_template_shows_every_section(release):
    check_reads_well(release)
    template = choose_template(None, release.manifest["kind"]).read_text(encoding="utf-8")
    assert set(re.findall(r'show\("(\w+)"\)', template)) == set(compose(release))


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.3, 1])
def test_any_value_may_be_hidden(release, share):
    random, results = np.random.default_rng(1), {}
    for name, frame in release.results.items():
        columns = [
            c for c in frame.select_dtypes("number") if c not in KEYS | {"lower", "upper", "predicted"}
        ]
        hide = random.random((len(frame), len(columns))) < share
        results[name] = frame.assign(suppressed=[";".join(np.array(columns)[row]) for row in hide])
        results[name][columns] = frame[columns].astype(float).mask(hide)
    check_reads_well(replace(release, results=results))


@pytest.mark.slow
@pytest.mark.parametrize(
    "absent",
    [
        "calibration_groups",
        "calibration_curve",
        "cumulative_risk_curves",
        "net_benefit_treat_all",
        "predictiveness_curve",
        "stability_bins",
        "subgroup_tests",
    ],
)
def test_a_result_may_be_thinned_away_altogether(awkward, absent):
    release = replace(
        awkward, results={name: rows for name, rows in awkward.results.items() if name != absent}
    )
    check_reads_well(release)
    topic = absent.removeprefix("cumulative_")[:3]
    assert all(e.draw().axes for e in exhibits(release) if isinstance(e, FigureExhibit) and topic in e.id)


def test_a_study_too_small_for_most_parts_says_so(tiny):
    check_reads_well(tiny)
    assert tiny.facts["omitted"]["assessment"] in prose(tiny)["summary"]
    assert [row[1] for row in table_rows(tiny, "checklist")[14:16]] == ["Missing", "Missing"]
    assert all(e.draw().axes for e in exhibits(tiny) if isinstance(e, FigureExhibit))


def test_the_summary_tells_a_finding_from_a_null_result(awkward, unprotected):
    summary = prose(awkward)["summary"]
    assert "{{< env HOME >}} adds information" in summary
    assert "No clear evidence that =1+1 adds information" in summary
    assert f"80% power to detect a hazard ratio of {awkward.facts['detectable_hr']['onset']:.2f}" in summary
    hr = unprotected.results["ladder_coefficients"].query("term == 'onset'")["hr"].item()
    assert f"{100 * (1 - hr):.0f}% lower hazard of the second event" in prose(unprotected)["summary"]


def test_methods_and_references_match_what_was_run(awkward, unprotected, sites):
    full, plain, external = prose(awkward), prose(unprotected), prose(sites["west"])
    for words, source in [
        ("Aalen–Johansen", "Aalen OO"),
        ("Kendall", "Tsai"),
        ("10 bootstrap", "Stability of clinical"),
    ]:
        assert words in full["methods"] and source in full["references"]
        assert words not in plain["methods"] and source not in plain["references"]
    assert "all estimates of performance are apparent" in plain["methods"]
    assert "Nothing was refitted" in external["methods"] and "likelihood-ratio" not in external["methods"]
    assert "named no thresholds" not in full["performance"] and "named no thresholds" in plain["performance"]
    assert "Index event bias" in plain["limitations"]
    assert "diagnosis or recruitment" in full["methods"] and "or recruitment" not in plain["methods"]


def test_the_default_name_of_the_event_reads_well_under_a_risk_curve(unprotected):
    (curves,) = (e for e in exhibits(unprotected) if isinstance(e, FigureExhibit) and e.id == "risk-1-onset")
    assert "Second events" in [text.get_text() for text in curves.draw().texts]


def test_a_biobank_that_both_fits_and_validates_is_not_counted_twice(sites):
    summary = prose(sites["pooled"])["summary"]
    assert "fitted at north and south, on 5,000 persons" in summary
    assert "validated at west, on 2,500 persons" in summary and "7,500" not in summary


def test_every_warning_is_listed(unprotected):
    warned = replace(unprotected, manifest=unprotected.manifest | {"warnings": ["First one.", "Second one."]})
    assert "- First one. - Second one." in prose(warned)["limitations"]
    assert "2 warnings" in prose(warned)["summary"]


def test_tests_named_in_the_plan_come_first_and_a_small_subgroup_is_called_so(awkward):
    assert table_rows(awkward, "tests")[0][:2] == ["{{< env HOME >}}", "=1+1"]
    assert table_rows(awkward, "subgroups")[-1][-1] == "No, too small"


def test_a_large_ladder_leads_with_its_main_models(four_scores):
    assert [row[0] for row in table_rows(four_scores, "fit")] == ["Base", *"abcd", "All scores"]
    assert len(table_rows(four_scores, "fit-all")) == 1 + 4 + 4 + 1
    assert len(table_rows(four_scores, "tests-all")) == 4 * 1 + 4 * (1 + 3) + 9  # the models nested in each


def test_a_pair_that_is_not_nested_is_not_called_an_addition(four_scores):
    pairs = [row[:2] for row in table_rows(four_scores, "gains")]
    assert ["a, in place of b", "b"] in pairs and ["a", "All other scores"] in pairs
    assert "no comparison of nested models" in prose(four_scores)["ladder"]


def test_without_the_authors_text_only_the_computed_items_are_met(unprotected):
    rows = table_rows(unprotected, "checklist")
    assert [n for n, row in enumerate(rows, 1) if row[1] == "Computed"] == [4, 11, 13, 14, 15, 16]
    assert {row[1] for row in rows} == {"Computed", "Missing"} and len(rows) == 22
    assert "does not yet meet the standards" in prose(unprotected)["checklist"]


def test_with_all_the_text_nothing_is_missing_and_all_of_it_is_printed(awkward):
    names = {"scores": ["onset", "progression"], "covariates": ["sex"], "subgroups": ["group"]}
    reporting, typed = {}, []
    for key in dict.fromkeys(
        key for item in [*PRS_RS.values(), *TRIPOD_AI.values()] for key in item.text if key != "title"
    ):
        for name in names[key.split(".")[0]] if "*" in key else [""]:
            *path, last = key.replace("*", name).split(".")
            inner = reporting
            for part in path:
                inner = inner.setdefault(part, {})
            typed.append(f"Text number {len(typed)}.")
            inner[last] = typed[-1]
    reporting = Reporting.model_validate(reporting).released()
    reporting["scores"]["onset"]["header"] = {"pgs_id": "PGS000018", "variants_number": "1745179"}
    complete = replace(awkward, manifest=awkward.manifest | {"reporting": reporting})

    assert missing_text(reporting, awkward.manifest["plan"]) == []
    assert {row[1] for row in table_rows(complete, "checklist")} == {"Computed", "Supplied"}
    assert {row[1] for row in table_rows(complete, "tripod-ai")} == {"Computed", "Supplied", "Not applicable"}
    printed = str([prose(complete), table_rows(complete, "provenance"), table_rows(complete, "covariates")])
    assert all(text in printed for text in typed)
    assert ["PGS Catalog ID", "PGS000018", "Scoring file"] in table_rows(complete, "provenance")
    del reporting["scores"]["progression"]["method"]
    assert missing_text(reporting, awkward.manifest["plan"]) == [
        "10 Score construction: scores.progression.method"
    ]


def statuses(release, id="checklist", **reporting):
    changed = replace(release, manifest=release.manifest | {"reporting": reporting})
    return {row[0].partition(".")[0]: (row[1], row[-1]) for row in table_rows(changed, id)}


def test_characteristics_without_sex_are_not_complete(tiny):
    table = tiny.results["cohort_table"]
    without = replace(tiny, results=tiny.results | {"cohort_table": table[table["variable"] != "sex"]})
    renamed = replace(
        tiny, results=tiny.results | {"cohort_table": table.replace({"variable": {"sex": "p31"}})}
    )
    assert statuses(without)["4"] == statuses(without, "tripod-ai")["20b"] == ("Missing", "sex_distribution")
    assert statuses(without, sex_distribution="All are women.")["4"][0] == "Supplied"
    assert statuses(renamed)["4"][0] == "Computed"


def test_availability_needs_a_place_for_the_weights(tiny):
    text = {"data_availability": "On request.", "code_availability": "Open."}
    assert statuses(tiny, **text)["22"] == ("Missing", "scores.onset.weights")
    for source in ({"pgs_id": "PGS000018"}, {"header": {"pgs_id": "PGS000018"}}, {"weights": "In Table S1."}):
        assert statuses(tiny, **text, scores={"onset": source})["22"][0] == "Supplied"


@pytest.mark.slow
def test_tripod_asks_of_each_kind_of_report_what_applies_to_it(sites):
    def skipped(name):
        return [
            item
            for item, (status, _) in statuses(sites[name], "tripod-ai").items()
            if status == "Not applicable"
        ]

    assert len(TRIPOD_AI) == 52 and {int(number.rstrip("abcdefg")) for number in TRIPOD_AI} == set(
        range(1, 28)
    )
    assert skipped("north") == ["12d", "12f", "12g", "16", "20c", "23b", "24"]
    assert {"9a", "12a", "15", "22", "27a"} < set(skipped("west")) and "20c" not in skipped("west")
    assert "23b" not in skipped("pooled")


@pytest.mark.slow
def test_the_minimum_sample_size_stands_beside_the_actual_one(unprotected, tiny):
    total = unprotected.results["cohort_counts"].iloc[0]
    # Three columns of the spline of age, sex and the score. The rate matters only through the share of events.
    needed = minimum_sample_size(5, total["n_events"] / total["n"], 1, 1).n
    text = prose(unprotected)
    assert (
        f"ask for at least {needed:,} persons" in text["participants"]
        and "meets both" in text["participants"]
    )
    assert "too small" not in text["summary"] and "sample-size" not in {e.id for e in exhibits(unprotected)}
    assert "too small to develop" in prose(tiny)["summary"] and len(table_rows(tiny, "sample-size")) == 3


@pytest.mark.slow
def test_the_fitted_r_squared_is_that_of_the_likelihood(unprotected):
    data = pd.read_csv(unprotected.folder.parents[1] / "data.csv")
    cohort = prs_cohort(data, **COHORT, scores={"onset": "onset_score"})
    fit = fit_ladder(cohort, spline_df={"age_t1": 3}).full_model
    at_risk = len(cohort.data) - np.searchsorted(np.sort(cohort.data["stop"]), cohort.data["stop"])
    chisq = 2 * (fit.loglik + np.log(at_risk[cohort.data["status"] == 1]).sum())
    expected = (1 - 5 / chisq) * (1 - np.exp(-chisq / len(cohort.data)))
    assert _fitted_r_squared(Findings(unprotected)) == pytest.approx(expected, rel=0.01)


def test_sentences_are_escaped_and_only_the_reports_own_markup_is_not():
    assert to_markdown(f"*a*\n\n# b {strong('<c>')}") == r"\*a\* \# b **\<c\>**"


def test_a_time_that_was_given_in_days_is_told_in_days(tiny):
    told = [Findings(tiny).duration(time).split() for time in (28 / 365.25, 0.5, 4, 1 / 3)]
    assert told == [["28", "days"], ["0.5", "years"], ["4", "years"], ["0.333333", "years"]]


def test_nothing_is_said_to_compete_with_death(tiny):
    plan = tiny.manifest["plan"] | {"conditions": {"diagnosis": ["t2d"], "event": ["death"]}}
    assert "No competing event was declared" in prose(tiny)["limitations"]
    assert "No competing" not in prose(replace(tiny, manifest=tiny.manifest | {"plan": plan}))["limitations"]


def test_percentiles_have_their_endings():
    assert list(map(percentile, [0.01, 0.11, 0.22, 0.975, 0.9])) == ["1st", "11th", "22nd", "97.5th", "90th"]
