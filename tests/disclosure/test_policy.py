import json

import pytest

from prsladder import InputError
from prsladder.disclosure.policy import PRESETS, policy_from_dict, resolve_policy


@pytest.mark.parametrize(
    ("name", "largest_hidden"),
    [
        (None, 9),
        ("all-of-us", 20),
        ("UK Biobank", 4),
        ("finngen", 4),
        ("genomics-england", 4),
        ("cms", 10),
        ("opensafely", 7),
    ],
)
def test_presets(name, largest_hidden):
    policy = resolve_policy(name)
    assert [n for n in range(30) if policy.is_small(n)] == list(range(1, largest_hidden + 1))
    assert f"Counts of 1 to {largest_hidden} are hidden" in policy.describe()
    assert policy.source or name is None
    assert policy_from_dict(json.loads(json.dumps(policy.to_dict()))) == policy


def test_rounding_never_shows_a_forbidden_count():
    assert [PRESETS["opensafely"].rounded(n) for n in (0, 8, 12, 13, 1363)] == [0, 10, 10, 15, 1365]
    assert resolve_policy({"min_count": 21, "round_to": 10}).rounded(22) == 30


def test_file_types():
    assert PRESETS["opensafely"].allows("figures/a.PNG")
    assert not PRESETS["opensafely"].allows("report.html")
    assert resolve_policy().allows("report.html")


def test_a_changed_preset_does_not_pass_for_the_custodians():
    policy = resolve_policy({"preset": "all-of-us", "min_count": 5})
    assert (policy.name, policy.label) == ("custom", "All of Us, changed by the analyst")


def test_only_the_word_off_turns_protection_off():
    assert resolve_policy("off").stamp
    assert not resolve_policy({}).stamp
    for value in (False, 0, "", "none", {"preset": "off"}, {"min_count": 1}, {"min_count": 0}):
        with pytest.raises(InputError):
            resolve_policy(value)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("allofus", "Did you mean 'all-of-us'"),
        ({"mincount": 5}, "min_count"),
        ({"file_types": ["png"]}, "csv"),
    ],
)
def test_faults_name_the_remedy(value, message):
    with pytest.raises(InputError, match=message):
        resolve_policy(value)
