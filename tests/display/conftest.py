import pytest

import prsladder as prs


@pytest.fixture(scope="session")
def make_cohort():
    def make(n=2000, competing=False, edit=lambda data: data, **options):
        data = prs.simulate_prs_data(n=n, seed=1, **({"competing_risk": 0.2} if competing else {}))
        defaults = {"scores": {"onset": "onset_score", "progression": "progression_score"}}
        if competing:
            defaults["status_codes"] = {"censored": 0, "event": 1, "competing": 2}
        columns = {"age_at_diagnosis": "age_at_diagnosis", "age_at_exit": "age_at_exit"}
        return prs.prs_cohort(edit(data), id="IID", status="exit_status", **columns, **defaults | options)

    return make


@pytest.fixture(scope="session")
def cohort(make_cohort):
    return make_cohort()


@pytest.fixture(scope="session")
def with_death(make_cohort):
    return make_cohort(competing=True, event_labels={"event": "CAD", "competing": "Death"})


@pytest.fixture(scope="session")
def ladder(cohort):
    return prs.fit_ladder(cohort)


@pytest.fixture(scope="session")
def external(cohort):
    return prs.prs_cohort(prs.simulate_prs_data(n=2000, seed=2, id_prefix="E"), reference=cohort)
