"""status, on a job that waits for a lock which the test holds."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time

import pytest
from harness import IOTRAIL, TIMEOUT_S, Trace, build, openmpi

pytestmark = pytest.mark.reader


def waiting_threads(recorded):
    if recorded.command("status", status=None).returncode:
        return 0
    return sum(row["threads"] for row in recorded.json("status", "--op", "lock"))


@contextlib.contextmanager
def blocked_job(directory, ranks=None):
    recorded = Trace(directory / "trace")
    command = [IOTRAIL, "run", "-o", recorded.path, "--", build("reading/blocked.c")]
    with (directory / "locked").open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        job = subprocess.Popen(
            [*(openmpi(ranks) if ranks else []), *command], preexec_fn=os.setpgrp
        )
        try:
            deadline = time.monotonic() + TIMEOUT_S
            while waiting_threads(recorded) < (ranks or 1):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield recorded, job
        finally:
            fcntl.lockf(file, fcntl.LOCK_UN)
            job.wait(TIMEOUT_S)


def test_running_ranks_are_grouped(tmp_path):
    with blocked_job(tmp_path, ranks=3) as (recorded, _):
        (row,) = recorded.json("status")
        assert (row["ranks"], row["ending"], row["at_least"]) == ("0-2", "still running", False)
        assert row["path"] == f"{tmp_path}/locked"
        assert "F_SETLKW" in row["args"]
        assert "blocked.c:" in row["site"]
        assert recorded.json("status")[0]["seconds"] > row["seconds"]
        assert [row["ranks"] for row in recorded.json("status", "--each")] == ["0", "1", "2"]
        assert "ranks 0-2, 3 threads: still running" in recorded.command("status").stdout
        assert "Open      ranks 0-2 for" in recorded.command("summary").stdout
    assert recorded.json("status") == []
    assert recorded.command("status").stdout.startswith("No call is open.\n")


@pytest.mark.parametrize("witnessed", [True, False])
def test_a_killed_job_waited_at_least(tmp_path, witnessed):
    with blocked_job(tmp_path) as (recorded, job):
        if witnessed:
            os.kill(recorded.json("status")[0]["pid"], signal.SIGKILL)
        else:
            os.killpg(job.pid, signal.SIGKILL)
        job.wait(TIMEOUT_S)
        deadline = time.monotonic() + TIMEOUT_S
        while not recorded.json("status")[0]["at_least"]:
            assert time.monotonic() < deadline
    (row,) = recorded.json("status")
    assert row["ending"].startswith("killed by SIGKILL" if witnessed else "ending unknown")
    assert "waited at least" in recorded.command("status").stdout
    assert recorded.json("status", "--op", "write") == []
