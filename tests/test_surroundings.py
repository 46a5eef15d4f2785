"""File systems that refuse locks, containers with a CPU quota, and Dask clusters that are not ready."""

import builtins
import errno
import io
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import prsladder
from prsladder.cores import usable_cores
from prsladder.locks import file_lock
from prsladder.models import cluster
from tests.study.studies import prsladder as command
from tests.study.studies import quick_study

LOCAL = {
    "n_workers": 0,
    "processes": False,
    "protocol": "tcp",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


def test_without_flock_a_lock_still_makes_others_wait_and_leaves_no_file(no_flock, tmp_path):
    order = []

    def second():
        with file_lock(tmp_path / "lock", "Waiting."):
            order.append("second")

    other = threading.Thread(target=second)
    with pytest.warns(prsladder.PrsladderWarning, match="If none is running, delete"):
        with file_lock(tmp_path / "lock", "Waiting."):
            with file_lock(tmp_path / "lock", "Waiting."):
                other.start()
            other.join(0.2)
            order.append("first")
        other.join()
    assert order == ["first", "second"] and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_study_runs_without_flock(no_flock, tmp_path):
    result = command("run", quick_study(tmp_path, parts=["hazard_ratios"]), "--formats", "none")
    assert result.exit_code == 0 and "lock" not in result.output
    assert len(list(tmp_path.rglob("ladder_coefficients.csv"))) == 2 and not list(tmp_path.rglob("*.lock*"))


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are a matter of cgroups")
def test_the_default_number_of_cores_honours_a_containers_quota(monkeypatch):
    quota, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, builtins.open
    usable_cores()
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda p, *a, **k: io.StringIO("300000 100000") if p == quota else opened(p, *a, **k),
    )
    assert usable_cores() == 3


@pytest.fixture
def empty_cluster():
    with pytest.importorskip("distributed").LocalCluster(**LOCAL) as local:
        yield local.scheduler_address


@pytest.mark.slow
def test_a_cluster_with_no_workers_says_so_and_then_gives_up(empty_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_BEFORE_WARNING", 0.1)
    monkeypatch.setattr(cluster, "SECONDS_TO_WAIT_FOR_WORKERS", 0.1)
    with (
        pytest.warns(prsladder.PrsladderWarning, match="Waiting up to"),
        pytest.raises(prsladder.InputError, match="Start some"),
        cluster.connected(empty_cluster),
    ):
        pass


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
@pytest.mark.parametrize(
    ("init", "late", "message"),
    [
        ("raise ModuleNotFoundError", False, "cannot import prsladder"),
        ("raise ModuleNotFoundError", True, "If they died"),
        ("__version__ = '0.0.9'", False, "another version of prsladder: 0.0.9"),
        ("__version__ = '0.0.9'", True, "another version of prsladder: 0.0.9"),
    ],
)
def test_a_worker_without_this_prsladder_is_refused(
    empty_cluster, tmp_path, monkeypatch, init, message, late
):
    source = Path(prsladder.__file__).parent
    shutil.copytree(source, tmp_path / "prsladder", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "prsladder" / "__init__.py").write_text(init)
    if late:  # as if the cluster had passed its first check
        monkeypatch.setattr("distributed.Client.run", lambda *_, **__: {})
    started = [sys.executable, "-m", "distributed.cli.dask_worker", empty_cluster, "--host", "127.0.0.1"]
    options = ["--no-nanny", "--no-dashboard", "--nthreads", "1"]
    with subprocess.Popen([*started, *options], cwd=tmp_path, stderr=subprocess.DEVNULL) as worker:
        try:
            with (
                pytest.raises(prsladder.InputError, match=message),
                cluster.connected(empty_cluster) as client,
            ):
                monkeypatch.setattr(cluster, "SECONDS_TO_WAIT_FOR_WORKERS", 0.1)
                cluster.result(cluster.submit(client, abs, -1))
        finally:
            worker.kill()
