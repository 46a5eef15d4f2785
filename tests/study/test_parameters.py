import gzip
import json

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prsladder import InputError
from prsladder.study.plan import limits
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import parameters_schema, read_parameters, site_names
from prsladder.study.plan.shared import content_hash, mapping_of, plan_differences, plan_of
from tests.study.studies import REPORTS

LEAST = """\
data: data.csv
cohort:
  id: IID
  status: status
  age_at_diagnosis: dx
  age_at_exit: exit
  scores: {onset: a, progression: b}
  covariates: [sex, PC1]
horizons: [10, 5]
"""
seeded = settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None
)


@pytest.fixture
def read(tmp_path):
    def read(text, site=None):
        (tmp_path / "study.yml").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_parameters(tmp_path / "study.yml", site)

    return read


def test_defaults_and_paths(read, tmp_path):
    parameters = read(LEAST)
    assert parameters.data[0].file == tmp_path / "data.csv"
    assert parameters.horizons == [5, 10]
    assert parameters.cohort.covariates == {"sex": "sex", "PC1": "PC1"}
    assert (parameters.validation.n_boot, parameters.seed, parameters.ladder.design) == (200, 1, "auto")
    assert parameters.disclosure is None


def test_yaml_does_not_change_what_was_typed(read):
    parameters = read(
        LEAST + "title: no\nthresholds: [1e-3, .2]\nvalidation: {seed: 010}\ndisclosure: off\n"
        "labels: {sex: 018, on: 1:30, 1.10: 2020-01-01}\nlevels: {sex: {NO: Norway, 010: 1_0, 9: null}}\n"
    )
    assert (parameters.title, parameters.thresholds, parameters.seed) == ("no", [0.001, 0.2], 10)
    assert parameters.labels == {"sex": "018", "on": "1:30", "1.10": "2020-01-01"}
    assert parameters.levels == {"sex": {"NO": "Norway", "010": "1_0", "9": None}}
    assert parameters.disclosure == "off"


@pytest.mark.parametrize("word", ["none", "no", "off", "false", "null"])
def test_validation_can_be_switched_off(read, word):
    assert read(f"{LEAST}validation: {word}").validation is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(read, encoding):
    text = LEAST + "title: Étude\n"
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("threshold: [0.1]", "line 10: unknown key 'threshold'. Did you mean 'thresholds'"),
        ("ladder:\n  design: t1\n  splines_df: {}", "line 12: .* in `ladder`. Did you mean 'spline_df'"),
        ("min_events: 3", "line 10: .* belongs under `guards`"),
        ("horizons: [1]", "line 10: 'horizons' is also on line 9"),
        ("thresholds: [0.1, 20]", "line 10: `thresholds` must be less than 1, not '20'"),
        ("thresholds: [0.1, 1e-1]", "repeats '0.1'"),
        ("thresholds: [20%]", "must be a number"),
        ("thresholds: [nan]", "must be a finite number"),
        ("pairs: [onset+progression, onset]", "must be a pair"),
        ("pairs: [[onset+progresion, onset]]", "Did you mean 'progression'"),
        ("local_covariates: [PC_1]", "Did you mean 'PC1'"),
        ("disclosure: no", "write `off`"),
        ("title: A study: of scores", "line 10: not valid YAML"),
        ("title: !important", "as a tag"),
        ("title: {{< env X >}}", "in quotes"),
        ("format_version: 2", "later prsladder"),
        ("standardize_locally: true", "without a `model`"),
        ("validation: {n_boot: 1000000}", "less than or equal to 10000"),
        (f"thresholds: {[k / 100 for k in range(1, 30)]}", "has 29 entries, and the limit is 20"),
        ("#" * limits.PARAMETERS_BYTES, "over 1,000,000 bytes"),
        ("title: " + "[" * 3000, "not valid YAML|nested more"),
        ("title: &a [*a]", "nested more"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(12)),
            "more than 50,000 values",
        ),
        ("sites: {../up: {}}", "cannot name a folder of its own"),
        ("sites: {ukb: {}, UKB: {}}", "cannot name a folder of its own"),
        ("sites: {ukb: {}}", "has the sites 'ukb'. Name one"),
    ],
    ids=lambda value: value[:25],
)
def test_a_fault_is_named(read, more, message):
    with pytest.raises(InputError, match=message):
        read(LEAST + more)


def test_a_misspelt_required_key_is_reported_as_unknown(read):
    with pytest.raises(InputError, match=r"line 9: unknown key 'horizon'\. Did you mean 'horizons'"):
        read(LEAST.replace("horizons", "horizon"))


SITES = (
    LEAST
    + """\
filters: {ancestry: EUR}
local_covariates: [PC1, batch]
sites:
  late: {model: ages}
  ages: &ages
    data: other.csv
    disclosure: {min_count: 21}
    cohort: {id: eid, time_to_exit: days, scores: {progression: PGS1}, covariates: {sex: SEX, batch: chip}}
  dates:
    filters: {ancestry: null}
    cohort:
      dates: {birth: dob, diagnosis: a_date, event: b_date, end: 2020-01-01}
  changed: {<<: *ages, horizons: [5]}
  broken:
    cohort: {idd: x}
"""
)


def test_a_site_overrides_only_what_differs(read, tmp_path):
    ages, dates = read(SITES, "ages"), read(SITES, "dates")
    assert ages.cohort.scores == {"onset": "a", "progression": "PGS1"}
    assert ages.cohort.covariates == {"sex": "SEX", "PC1": "PC1", "batch": "chip"}
    assert (ages.site, ages.cohort.status, ages.cohort.age_at_exit) == ("ages", "status", None)
    assert (ages.disclosure, list(ages.filters)) == ({"min_count": 21}, ["ancestry"])
    assert (dates.cohort.status, dates.filters) == (None, {})
    assert site_names(tmp_path / "study.yml")[-1] == "late"
    with pytest.raises(InputError, match="line 24: for site 'broken', unknown key 'idd'"):
        read(SITES, "broken")
    with pytest.raises(InputError, match=r"no site 'date'. Did you mean 'dates'"):
        read(SITES, "date")


def test_the_plan_is_hashed_apart_from_the_mapping(read):
    ages, dates, changed = (read(SITES, site) for site in ("ages", "dates", "changed"))
    assert content_hash(plan_of(ages)) == content_hash(plan_of(dates)) != content_hash(plan_of(changed))
    assert mapping_of(ages) == mapping_of(changed) != mapping_of(dates)
    assert plan_differences(plan_of(ages), plan_of(changed)) == ["`horizons` is [5.0, 10.0] against [5.0]"]


def test_a_scoring_file_gives_its_header_and_not_its_path(read, tmp_path):
    lines = (
        "###PGS CATALOG SCORING FILE\n##SOURCE\n#pgs_id=PGS999001\n#citation=A=B (2020)\nrsID\tweight\n#x=1\n"
    )
    (tmp_path / "weights.txt.gz").write_bytes(gzip.compress(lines.encode()))
    reporting = read(LEAST + "reporting: {scores: {onset: {scoring_file: weights.txt.gz}}}").reporting
    assert reporting.released()["scores"] == {
        "onset": {"header": {"pgs_id": "PGS999001", "citation": "A=B (2020)"}}
    }
    (tmp_path / "weights.txt.gz").unlink()
    with pytest.raises(InputError, match=r"scoring file 'weights.txt.gz' cannot be read"):
        reporting.released()


def test_the_schema_accepts_the_examples_and_not_a_slip():
    validator = jsonschema.Draft202012Validator(parameters_schema())
    for text in [LEAST, SITES.split("  broken")[0], *(path.read_text() for path in REPORTS.glob("*.yml"))]:
        as_json = json.loads(json.dumps(yaml.safe_load(text), default=str))
        validator.validate(as_json)
    assert not validator.is_valid({"sites": {"ukb": {"cohort": {"idd": "x"}}}})


@pytest.mark.slow
@seeded
@given(st.text(min_size=1), st.sampled_from([None, '"', "'"]))
def test_any_title_comes_back_as_typed(read, title, style):
    assert read(LEAST + yaml.safe_dump({"title": title}, default_style=style)).title == title


def _keys(schema):
    return sorted({key for part in [schema, *schema["$defs"].values()] for key in part.get("properties", ())})


KEYS = st.sampled_from(_keys(parameters_schema()))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 30) | st.floats() | st.text(max_size=6) | KEYS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(
    st.sampled_from([*Parameters.model_fields, "sites"]),
    st.sampled_from(["top", "site", "cohort"]),
    KEYS,
    VALUES,
)
def test_any_value_gives_parameters_or_one_message(read, key, place, inner_key, value):
    given = yaml.safe_load(LEAST)
    if place == "cohort":
        given["sites"] = {"a": {"cohort": {inner_key: value}}}
    else:
        given |= {key: value} if place == "top" else {"sites": {"a": {key: value}}}
    try:
        assert plan_of(read(yaml.safe_dump(given), None if place == "top" else "a"))["scores"]
    except InputError as error:
        assert str(error).startswith("study.yml")


@seeded
@given(
    st.integers(0, len(SITES)),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text("[]{}&*!|>'\"%:-?,\\\n<", max_size=4).map(str.encode),
)
def test_any_damage_gives_parameters_or_one_message(read, at, lost, noise):
    text = SITES.encode()
    try:
        assert read(text[:at] + noise + text[at + lost :], "ages").site == "ages"
    except InputError as error:
        assert str(error).startswith("study.yml")
