"""However a program ends and whatever befalls the trace, neither is harmed."""

import csv
import mmap
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from harness import IOTRAIL, TRACER, Trace, build, run, trace

HOSTILE_CALLS = 200000
AS_ROOT = ["unshare", "--user", "--map-root-user", "--mount"]


def column(recorded, name, *options):
    rows = csv.reader(recorded.command("dump", *options, "--format", "csv").stdout.splitlines())
    index = next(rows).index(name)
    return [row[index] for row in rows]


@pytest.mark.parametrize(
    ("case", "status", "ending"),
    [
        ("returns", 0, "exit.* 0"),
        ("exits", 3, "exit.* 3"),
        ("exits_at_once", 4, "exit.* 4"),
        ("exits_by_system_call", 5, "exit.* 5"),
        ("exits_quickly", 6, "exit.* 6"),
        ("exits_inside_call", int(signal.SIGXFSZ), "exit.* 25"),
        ("ends_last_thread", 0, "exit.* 0"),
        ("writes_after_exit", 0, "exit.* 0"),
        ("aborts", 128 + signal.SIGABRT, "SIGABRT"),
        ("crashes", 128 + signal.SIGSEGV, "SIGSEGV"),
        ("is_terminated", 128 + signal.SIGTERM, "SIGTERM"),
        ("is_killed", 128 + signal.SIGKILL, "SIGKILL"),
        ("is_killed_with_group", -signal.SIGKILL, "unknown"),
    ],
)
def test_every_way_to_end(case, status, ending):
    recorded = trace(build("posix/endings.c"), case, status=status)
    assert [event["bytes"] for event in recorded.select("data", op="write")] == [10]
    (found,) = recorded.json("summary")["endings"]
    assert re.search(ending, found["ending"])
    assert bool(list(recorded.path.glob("*.live"))) == (status < 0)


def test_a_parent_tells_how_its_child_was_killed():
    recorded = trace("sh", "-c", '"$0" is_killed; true', build("posix/endings.c"))
    endings = {each["program"]: each["ending"] for each in recorded.json("summary")["endings"]}
    assert "SIGKILL" in endings["endings"]


class Job:
    """Numbered writes, which can be watched from outside."""

    def __init__(self, directory, writes, with_run):
        directory.mkdir()
        self.trace = Trace(directory / "trace")
        with (directory / "progress").open("w+b") as file:
            file.truncate(8)
            self.progress = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
        variables = {"IOTRAIL_OUTPUT": "trace", "IOTRAIL_RESOLUTION": "1ns"}
        recorder = [IOTRAIL, "run", "--"] if with_run else ["env", f"LD_PRELOAD={TRACER}"]
        self.process = subprocess.Popen(
            [*recorder, build("posix/counted.c"), "writes", str(writes)],
            cwd=directory,
            env=os.environ | variables,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def wait_for(self, writes):
        while self.progress[0] < writes and self.process.poll() is None:
            os.sched_yield()

    def program_under_run(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        while self.process.poll() is None:
            if pids := children.read_text().split():
                return int(pids[0])
        return None

    def numbers(self):
        return [int(offset) >> 44 for offset in column(self.trace, "offset", "--op", "write")]


def test_killed_at_random_instants(request):
    """A run fills a few chunks. A third of the kills aim at its start, and a third at its exit."""
    writes = 30000
    for seed in range(request.config.getoption("kills")):
        choose = random.Random(seed)
        victim = choose.choice(["group", "program under run", "program"])
        job = Job(Path(str(seed)), writes, with_run=victim != "program")
        pid = job.program_under_run() if victim == "program under run" else job.process.pid
        job.wait_for(choose.choice([0, choose.randrange(writes), writes]))
        instant = time.perf_counter() + choose.random() ** 2 * 0.004
        while time.perf_counter() < instant:
            pass
        if job.process.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(-pid if victim == "group" else pid, signal.SIGKILL)
        assert job.process.communicate()[1] == b""

        completed = job.progress[0]
        if completed:
            numbers = job.numbers()
            assert len(numbers) - completed in (0, 1), seed
            assert numbers == list(range(len(numbers))), seed
        else:
            assert job.trace.command("dump", status=None).returncode in (0, 1), seed


def test_reading_while_the_job_runs():
    job = Job(Path("job"), 1 << 17, with_run=True)
    try:
        for writes in (1, 20000):
            job.wait_for(writes)
            completed = job.progress[0]
            numbers = job.numbers()
            assert len(numbers) >= completed
            assert numbers == list(range(len(numbers)))
    finally:
        job.process.terminate()
        job.process.communicate()


def assert_loss_is_counted(recorded, cause):
    (line,) = recorded.result.stderr.splitlines()
    assert cause in line
    kept = len(column(recorded, "func", "--func", "pwrite"))
    lost = int(re.search(r"(\d+) calls of 1 process could not be", recorded.problems)[1])
    assert kept > 1000
    assert kept + lost == HOSTILE_CALLS


def test_the_descriptor_limit_loses_nothing():
    recorded = trace(build("posix/hostile.c"), "descriptor_limit")
    assert len(column(recorded, "func", "--func", "pwrite")) == HOSTILE_CALLS
    assert recorded.result.stderr == recorded.problems == ""


def test_a_file_size_limit():
    assert_loss_is_counted(trace(build("posix/hostile.c"), "file_size_limit"), "File too large")


@pytest.mark.namespaces
def test_a_change_of_root_loses_nothing():
    recorded = trace(build("posix/hostile.c"), "changes_root", launcher=AS_ROOT)
    assert len(column(recorded, "func", "--func", "pwrite")) == HOSTILE_CALLS
    assert recorded.result.stderr == recorded.problems == ""
    assert not list(recorded.path.glob("*.live"))


def on_small_disk(size, *command):
    script = f'mount -t tmpfs -o size={size} none disk && "$@" && cp -r disk/trace .'
    Path("disk").mkdir()
    recorder = [IOTRAIL, "run", "-o", "disk/trace", "--"]
    return Trace(Path("trace"), run(*AS_ROOT, "sh", "-c", script, "sh", *recorder, *command))


@pytest.mark.namespaces
def test_a_disk_that_fills_up():
    assert_loss_is_counted(on_small_disk("768k", build("posix/hostile.c"), "plain"), "No space")


@pytest.mark.parametrize("size", ["32k", "128k"])
@pytest.mark.namespaces
def test_a_disk_with_no_room_for_a_buffer(size):
    recorded = on_small_disk(size, "sh", "-c", "echo a >one; cat one >two; cat two")
    assert recorded.result.stdout == "a\n"
    assert len(recorded.result.stderr.splitlines()) == 1
    assert "could not be recorded" in recorded.problems


@pytest.mark.parametrize(
    "recorder", [[IOTRAIL, "run", "--"], ["env", f"LD_PRELOAD={TRACER}"]], ids=["run", "preload"]
)
def test_the_directory_is_removed(recorder):
    script = 'rm -r trace; cat /dev/null; "$0" plain; cat /dev/null; echo done'
    result = run(
        *recorder, "sh", "-c", script, build("posix/hostile.c"), env={"IOTRAIL_OUTPUT": "trace"}
    )
    assert result.stdout == "done\n"
    assert len(result.stderr.splitlines()) == 1
    assert not Path("trace").exists()


def test_memory_is_flat():
    command = [build("posix/hostile.c"), "memory"]
    plain = int(run(*command, 1).stdout)
    few, many = (int(trace(*command, n, name=str(n)).result.stdout) for n in (10**6, 10**7))
    assert many - few < 512
    assert many - plain < 8000


def test_a_static_binary_is_named():
    recorded = trace(build("posix/endings.c", "-static"), "returns")
    assert re.search("endings ran but left no calls.*static", recorded.problems)


@pytest.mark.parametrize(
    ("case", "word"),
    [
        ("ring_by_system_call", "io_uring"),
        ("ring_by_library", "io_uring"),
        ("kernel_aio", "libaio"),
        ("write_by_system_call", "syscall()"),
    ],
)
def test_unseen_io_is_named(case, word):
    recorded = trace(build("posix/unseen.c", "-luring"), case)
    assert word in recorded.problems
    assert [event["offset"] for event in recorded.select("data", op="write")] in ([], [0, 7])
