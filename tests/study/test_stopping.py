import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE

import pytest

from prsladder.commands.console import exit_on_fault
from prsladder.commands.stopping import SECONDS_BETWEEN_REPEATS
from prsladder.errors import RESULTS_NOTE
from prsladder.study import pipeline
from tests.study.studies import prsladder, quick_study

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
SIGNALS = {signal.SIGINT: 130, signal.SIGTERM: 143}


def signal_state():
    return [*map(signal.getsignal, [*SIGNALS, signal.SIGALRM]), signal.getitimer(signal.ITIMER_REAL)]


@pytest.fixture(autouse=True)
def in_the_foreground():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    before = signal_state()
    yield
    after = signal_state()
    signal.signal(signal.SIGINT, previous)
    assert after == before


def discard(number):
    with suppress(KeyboardInterrupt):
        signal.raise_signal(number)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_request_that_a_library_discards_is_repeated(number, capsys):
    with pytest.raises(SystemExit) as stop, exit_on_fault():
        discard(number)
        with suppress(KeyboardInterrupt):
            time.sleep(60)
        time.sleep(60)
        print("went on")
    assert stop.value.code == SIGNALS[number] and capsys.readouterr() == ("", "\nStopped.\n")


def test_a_request_that_a_library_turns_into_an_error_is_no_crash(capsys):
    with pytest.raises(SystemExit) as stop, exit_on_fault():
        discard(signal.SIGINT)
        error = SystemError("returned a result with an exception set")
        error.add_note(RESULTS_NOTE)
        raise error
    assert stop.value.code == 130 and capsys.readouterr().err == f"\nStopped.\n{RESULTS_NOTE}\n"


def test_a_request_discarded_at_the_very_end_still_counts():
    with pytest.raises(SystemExit, match="130"), exit_on_fault():
        discard(signal.SIGINT)


def test_the_repeats_let_the_tidying_finish(capsys):
    with pytest.raises(SystemExit, match="143"), exit_on_fault():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            time.sleep(3 * SECONDS_BETWEEN_REPEATS)
            print("tidied")
    assert capsys.readouterr().out == "tidied\n"


def test_a_background_job_goes_on_ignoring_ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    with exit_on_fault():
        assert signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    signal.signal(signal.SIGINT, previous)


def test_a_command_runs_outside_the_main_thread():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(prsladder, "schema").result().exit_code == 0


@pytest.mark.parametrize("number", SIGNALS)
def test_a_stop_spares_the_remaining_sites(number, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "load_analyses", lambda *given: discard(number))
    result = prsladder("check", quick_study(tmp_path, sites={"first": None, "second": None}))
    assert result.exit_code == SIGNALS[number]
    assert "Stopped" in result.output and "second" not in result.output


@pytest.mark.slow
def test_compiled_code_that_runs_for_an_hour_is_stopped_too():
    program = (
        "import hashlib; from prsladder.commands import stopping; stopping.SECONDS_FOR_COMPILED_CODE = 0.2\n"
        "with stopping.stoppable(): print(flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.terminate()
            assert (process.wait(20), process.stderr.read()) == (143, "\nStopped.\n")
        finally:
            process.kill()
