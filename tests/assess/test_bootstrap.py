"""The optimism correction beside refits on copied rows, and the ways in which its replicates can run."""

import multiprocessing
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tqdm import tqdm

import prsladder
from prsladder.assess.optimism import OptimismBootstrap, mean_of_half
from prsladder.survival.streams import bootstrap_indices
from tests.cohorts import COMPETING, FULL, RECRUITED, biobank, biobank_ladder, cohort_of

PLAN = prsladder.bootstrap_plan(30, seed=3)


def run(plan=PLAN, ladder=None, **execution):
    found = prsladder.assess_all(ladder or biobank_ladder(), 5, 0.2, validation=plan, **execution)
    return [
        found.discrimination.optimism,
        found.calibration.curve,
        found.stability.models,
        found.stability.bins,
    ]


def assert_identical(first, second):
    for one, other in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.fixture
def started(monkeypatch):
    """The replicates that begin; the one named in `started.interrupt` presses Ctrl-C."""

    class Started(list):
        interrupt = None

    seen, call = Started(), OptimismBootstrap.__call__

    def watched(self, replicate):
        seen.append(replicate)
        if replicate == seen.interrupt:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return call(self, replicate)

    monkeypatch.setattr(OptimismBootstrap, "__call__", watched)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    yield seen
    signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
@pytest.mark.parametrize("design", ["t1", "index"])
def test_optimism_equals_whole_refits_on_copied_rows(design):
    ladder = biobank_ladder(design)
    raw, plan = biobank().iloc[ladder.cohort.source_rows], prsladder.bootstrap_plan(2, seed=8)
    columns = {
        "discrimination": ["auc", "brier"],
        "concordance": ["concordance"],
        "calibration": ["slope", "ici", "e90"],
    }
    gaps, shifts = [], []
    for replicate in (1, 2):
        copied = raw.iloc[bootstrap_indices(8, len(raw), replicate)].assign(IID=range(len(raw)))
        refit = prsladder.fit_ladder(
            cohort_of(copied, covariates="sex", **COMPETING, **RECRUITED), design=design
        )
        persons = [refit.cohort, prsladder.prs_cohort(raw, reference=refit.cohort)]
        own, test = (prsladder.assess_all(refit, 5, newdata=cohort) for cohort in persons)
        gaps.append(
            {c: getattr(own, m).models[c] - getattr(test, m).models[c] for m in columns for c in columns[m]}
        )
        risks = [
            prsladder.predict_risk(fit.models[FULL], cohort.data, 5)
            for fit, cohort in ((refit, persons[1]), (ladder, ladder.cohort))
        ]
        shifts.append(np.abs(risks[0] - risks[1]))
    found = prsladder.assess_all(ladder, 5, validation=plan)
    for measure, names in columns.items():
        for name in names:
            optimism = getattr(found, measure).optimism.query(f"measure == '{name}'")["optimism"]
            assert_allclose(optimism, (gaps[0][name] + gaps[1][name]) / 2, atol=1e-7, err_msg=name)
    mape = np.mean(shifts, axis=0)
    assert_allclose(
        found.stability.models[["mape_mean", "mape_max"]].iloc[-1], [mape.mean(), mape.max()], atol=1e-8
    )
    bins = found.stability.bins.query("model == @FULL")
    assert (
        bins["n"].sum() == len(raw)
        and (bins["refit_lower"] < bins["risk"]).all()
        and (bins["risk"] < bins["refit_upper"]).all()
    )


def test_intervals_follow_the_plan():
    plans = {kind: prsladder.bootstrap_plan(4, 1, kind, 2) for kind in ("analytic", "two-stage", "none")}
    found = {
        kind: prsladder.assess_discrimination(biobank_ladder(), 5, validation=plan)
        for kind, plan in plans.items()
    }
    apparent = prsladder.assess_discrimination(biobank_ladder(), 5).models
    assert_allclose(
        found["analytic"].models["auc_upper"], found["none"].models["auc"] + 1.96 * apparent["auc_se"]
    )
    gains, optimism = found["analytic"].pairs, found["analytic"].optimism.query("measure == 'delta_auc'")
    assert_allclose(gains["delta_auc_se"], optimism["optimism_mcse"] * np.sqrt(4))
    assert_allclose(gains["delta_auc_lower"], gains["delta_auc"] - 1.96 * gains["delta_auc_se"])
    assert found["none"].pairs["delta_auc_se"].isna().all() and found["none"].models["auc_se"].isna().all()
    assert found["two-stage"].pairs["delta_auc_se"].gt(0).all()
    assert found["two-stage"].models["auc"].equals(found["none"].models["auc"])


def test_fewer_than_half_of_the_replicates_give_no_estimate():
    ladder = biobank_ladder()
    support = prsladder.horizon_support(ladder.cohort, 5).iloc[0]
    with pytest.warns(prsladder.PrsladderWarning, match="guard"):
        found = prsladder.assess_all(
            ladder, 5, validation=PLAN, min_events=support["n_events"], min_at_risk=support["n_at_risk"]
        )
    used = found.discrimination.settings["replicates"]["n_boot_used"][0]
    assert 0 < used < 15 and (found.discrimination.optimism["n_boot_used"] == used).all()
    assert found.discrimination.models.loc[:, "auc":].isna().all(axis=None)
    assert (
        found.stability.models["mape_mean"].isna().all()
        and found.calibration.shrinkage["slope"].notna().all()
    )


@pytest.mark.slow
def test_a_large_ladder_that_keeps_fewer_arrays_gives_the_same_numbers(monkeypatch):
    kept = run()
    monkeypatch.setattr("prsladder.assess.predictions.MOST_CACHED", 0)
    assert_identical(kept, run())


@pytest.mark.parametrize("most_for_processes", [0, 100_000], ids=["threads", "processes"])
def test_results_do_not_depend_on_the_workers(most_for_processes, monkeypatch):
    monkeypatch.setattr("prsladder.models.replicates._MOST_FOR_PROCESSES", most_for_processes)
    assert_identical(run(jobs=1), run(jobs=3))
    assert not multiprocessing.active_children()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="signals a thread")
def test_an_interrupted_run_stops_and_resumes(tmp_path, started):
    plan, started.interrupt = prsladder.bootstrap_plan(60, seed=3), 23
    with pytest.raises(KeyboardInterrupt):
        run(plan, jobs=1, cache=tmp_path)
    assert max(started) < 35
    started.interrupt = None
    resumed = run(plan, jobs=1, cache=tmp_path)
    assert started.count(1) == started.count(15) == 1
    assert_identical(resumed, run(plan))


@pytest.mark.slow
def test_the_cache_serves_only_the_same_data_plan_and_version(tmp_path, started, monkeypatch):
    plan = prsladder.bootstrap_plan(3, seed=3)

    def refits(plan=plan, data=None):
        started.clear()
        cohort = cohort_of(biobank() if data is None else data, covariates="sex", **COMPETING, **RECRUITED)
        run(plan, prsladder.fit_ladder(cohort), cache=tmp_path)
        return len(started)

    assert [refits(), refits()] == [3, 0]
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-300])
    assert [refits(), refits()] == [3, 0]
    assert refits(prsladder.bootstrap_plan(3, seed=4)) == 3
    assert refits(data=biobank().drop(index=biobank_ladder().cohort.source_rows[0])) == 3
    monkeypatch.setattr("prsladder.__version__", "next")
    assert refits() == 3


def test_nothing_is_cached_unasked(started):
    assert_identical(*(run(prsladder.bootstrap_plan(2, 1)) for _ in range(2)))
    assert sorted(started) == [1, 1, 2, 2]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(monkeypatch):
    distributed = pytest.importorskip("distributed")
    plan = prsladder.bootstrap_plan(80, seed=3)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim, update, finished = next(iter(client.run(os.getpid).values())), tqdm.update, []

        def kill_midway(bar, n):
            finished.append(n)
            if len(finished) == 2:
                os.kill(victim, signal.SIGKILL)
            update(bar, n)

        monkeypatch.setattr(tqdm, "update", kill_midway)
        assert_identical(run(plan, client=cluster.scheduler_address), run(plan))
        assert victim not in client.run(os.getpid).values()
        standardized = [
            prsladder.standardized_risk(biobank_ladder(), "onset", 5, n_boot=6, seed=1, client=c).risks
            for c in (client, None)
        ]
        assert_identical(standardized[:1], standardized[1:])


def test_exactly_half_of_the_replicates_is_enough():
    assert_allclose(mean_of_half(np.array([30.0, 30.0]), np.array([10.0, 9.0]), planned=20), [3, np.nan])


def test_a_plan_checks_its_arguments_and_keeps_its_seed():
    assert isinstance(prsladder.bootstrap_plan().seed, int) and prsladder.bootstrap_plan(20.0).n_boot == 20
    for bad in ({"n_boot": 1}, {"n_boot": 10**6}, {"seed": 1.5}, {"interval": "bca"}, {"n_inner": True}):
        with pytest.raises(prsladder.InputError, match=next(iter(bad))):
            prsladder.bootstrap_plan(**bad)
