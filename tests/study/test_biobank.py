"""Many analyses of one biobank share its files, and each gets what it would get alone."""

import pandas as pd
import pytest

from prsladder import DataError, InputError
from prsladder.study.inputs.biobank import read_biobank
from prsladder.study.inputs.files.table import InputTable
from prsladder.study.inputs.site import read_inputs
from prsladder.study.plan.parameters_file import read_parameters
from tests.study.studies import SIMULATED, simulated, write

WITH_BMI = SIMULATED | {"covariates": ["sex", "bmi"]}
PLANS = [
    {},
    {"filters": {"sex": "Female"}, "cohort": SIMULATED | {"covariates": "PC2"}},
    {"cohort": WITH_BMI, "missing": {"bmi": [20, "refused"]}},
    {"cohort": WITH_BMI, "missing": {"bmi": "refused"}, "levels": {"sex": {"Male": "M", "Female": "F"}}},
    {"cohort": WITH_BMI, "filters": {"bmi": {"exclude": "refused"}}, "subgroups": "sex"},
    {"data": ["reversed.csv"]},
]


@pytest.fixture
def plans(tmp_path):
    data = simulated(200)
    data["bmi"] = ["refused", *(20 + k % 9 for k in range(199))]
    files = {"a.csv": data.drop(columns="onset_score"), "b.csv": data[["IID", "onset_score"]][:2:-1]}
    data[::-1].to_csv(tmp_path / "reversed.csv")
    changes = [*PLANS, {"cohort": WITH_BMI}]
    return [read_parameters(write(tmp_path, files, **{"cohort": SIMULATED} | keys)) for keys in changes]


def test_each_plan_gets_what_it_would_get_alone(plans):
    biobank, sizes = read_biobank(plans), []
    for plan in plans[:-1]:
        shared, alone = read_inputs(plan, biobank), read_inputs(plan)
        pd.testing.assert_frame_equal(shared.cohort.data, alone.cohort.data, check_exact=True)
        for table in ("subgroups", "steps", "files", "missing"):
            pd.testing.assert_frame_equal(getattr(shared, table), getattr(alone, table))
        sizes.append(len(shared.cohort.data))
    assert [sizes[k] for k in (0, 2, 3, 4, 5)] == [197, 175, 197, 197, 200]
    with pytest.raises(DataError, match=r"'bmi' .* also text"):
        read_inputs(plans[-1], biobank)


def test_each_file_is_read_once(plans, monkeypatch):
    names, read = [], InputTable.read
    monkeypatch.setattr(
        InputTable, "read", lambda table, *args: names.append(table.name) or read(table, *args)
    )
    biobank = read_biobank(plans)
    for plan in plans[:-1]:
        read_inputs(plan, biobank)
    assert names == ["a.csv", "b.csv", "reversed.csv"]


def test_a_missing_code_needs_only_one_analysis_that_uses_its_column(plans):
    main = plans[0].model_copy(update={"missing": plans[3].missing})
    assert len(read_inputs(main, read_biobank([main, plans[3]])).cohort.data) == 197
    with pytest.raises(InputError, match="`missing` names 'bmi'"):
        read_biobank([main])
