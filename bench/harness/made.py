"""Traces of jobs that are too large to run, made with the real encoder; and reading them."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

from .measure import Bench, Sample
from .process import BenchError, Command, run
from .tools import Iotrail

# The harness hides the caller's IOTRAIL_ variables.
DUCKDB = f"IOTRAIL_DUCKDB={os.environ.get('IOTRAIL_DUCKDB', '')}"
LIMITED = ["env", DUCKDB, "sh", "-c", 'ulimit -n 64 && exec "$@" >/dev/null', "sh"]
DISCARDED_BLOCKS = 16 << 10
NO_BUILD = "Not run: --iotrail must name a build directory."


@dataclass(frozen=True)
class Job:
    ranks: int
    calls: int
    shape: str = ""
    """One of those in workloads/made_job.c."""

    def scaled(self, scale: float, in_ranks: bool = False) -> "Job":
        ranks = max(2, round(self.ranks * scale)) if in_ranks else self.ranks
        return Job(ranks, round(self.calls * scale), self.shape)

    def __str__(self) -> str:
        ranks = f"{self.ranks:,} rank{'s' * (self.ranks > 1)}"
        return ", ".join([ranks, f"{self.calls:,} calls", *self.shape.split()])


def build_directory(bench: Bench) -> Path | None:
    prefixes = (tool.prefix for tool in bench.tools if isinstance(tool, Iotrail))
    return next((prefix for prefix in prefixes if (prefix / "bench/made_job").exists()), None)


def make_trace(bench: Bench, build: Path, job: Job) -> Path:
    bench.space.clear()
    trace = bench.space.data / "trace"
    run([build / "bench/made_job", trace, str(job.ranks), str(job.calls), *job.shape.split()])
    return trace


@contextmanager
def _discarding(directory: Path) -> Iterator[None]:
    """Empties the large files there as they grow: a billion calls make 160 GB of CTF."""
    is_done = Event()

    def discard() -> None:
        while not is_done.wait(1):
            # The command renames its output when it ends.
            with suppress(FileNotFoundError):
                for path in directory.rglob("*"):
                    if path.stat().st_blocks > DISCARDED_BLOCKS:
                        os.truncate(path, 0)

    thread = Thread(target=discard)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()
        shutil.rmtree(directory)
        directory.mkdir()


def read_trace(bench: Bench, build: Path, command: str, launcher: Command = ()) -> Sample:
    """Runs a command on TRACE, the latest that was made. OUT is removed afterwards; PACK stays."""
    if "parquet" in command and "IOTRAIL_DUCKDB" not in os.environ:
        raise BenchError("IOTRAIL_DUCKDB is not set")
    print(command, file=sys.stderr)
    data, output = bench.space.data, bench.space.output
    paths = {"TRACE": data / "trace", "PACK": data / "pack", "OUT": output / "out"}
    words = [paths.get(word, word) for word in command.split()]
    with _discarding(output):
        return bench.meter([*launcher, *LIMITED, build / "bin/iotrail", *words])
