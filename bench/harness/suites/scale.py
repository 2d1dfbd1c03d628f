"""The CPU time and peak memory of every reading command on very large traces."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..markdown import ABSENT, Table, at_most
from ..measure import Bench, Sample
from ..process import BenchError, Command, run
from ..tools import Iotrail


@dataclass(frozen=True)
class Job:
    ranks: int
    calls: int
    grows_in_ranks: bool
    options: Sequence[str] = ()


WORKLOADS = {
    "ranks": Job(100_000, 10_000_000, grows_in_ranks=True),
    "halo": Job(100_000, 10_000_000, grows_in_ranks=True, options=["halo"]),
    "calls": Job(1_000, 1_000_000_000, grows_in_ranks=False),
}
COMMANDS = [
    "summary TRACE",
    "stats TRACE --by path,op",
    "stats TRACE --by rank --show all",
    "stats TRACE --by offset --until 1 --top 10",
    "status TRACE",
    "doctor TRACE",
    "conflicts TRACE --model posix",
    "diff TRACE TRACE",
    "report TRACE -o OUT",
    "dump TRACE --format csv",
    "export TRACE --to perfetto -o /dev/null",
    "export TRACE --to ctf -o OUT",
    "export TRACE --to otf2 -o OUT",
    "export TRACE --to parquet -o OUT",
    "pack TRACE -o OUT",
]
GOAL_MB = 1000
GOAL_GROWTH = 13
# The harness hides the caller's IOTRAIL_ variables.
DUCKDB = f"IOTRAIL_DUCKDB={os.environ.get('IOTRAIL_DUCKDB', '')}"
LIMITED = ["env", DUCKDB, "sh", "-c", 'ulimit -n 64 && exec "$@" >/dev/null', "sh"]


def measure(bench: Bench, names: Sequence[str]) -> Table:
    table = Table(
        "Reading large traces under `ulimit -n 64`, in CPU seconds and MB",
        [
            "Trace and command",
            "s at a tenth",
            "s",
            f"Growth (≤ {GOAL_GROWTH})",
            "MB at a tenth",
            f"MB (≤ {GOAL_MB})",
        ],
    )
    prefix = next((tool.prefix for tool in bench.tools if isinstance(tool, Iotrail)), None)
    if not prefix or not (prefix / "bench/made_job").exists():
        table.notes.append("Not run: --iotrail must name a build directory.")
        return table
    for name in names:
        job, scale = WORKLOADS[name], bench.workloads.scale
        _, tenths = _read_all(bench, prefix, job, scale / 10)
        title, wholes = _read_all(bench, prefix, job, scale)
        table.rows.append([f"**{title}**", *[""] * 5])
        for command, tenth, whole in zip(COMMANDS, tenths, wholes, strict=True):
            if isinstance(tenth, Sample) and isinstance(whole, Sample):
                table.rows.append([f"`{command}`", *_cells(tenth, whole)])
            else:
                table.rows.append([f"`{command}`", "failed", *[ABSENT] * 4])
                failure = tenth if isinstance(whole, Sample) else whole
                table.notes.append(f"`{command}` on {title}: {failure}")
    return table


def _cells(tenth: Sample, whole: Sample) -> list[str]:
    return [
        f"{tenth.cpu_ns / 1e9:.2f}",
        f"{whole.cpu_ns / 1e9:.2f}",
        at_most(whole.cpu_ns / tenth.cpu_ns, GOAL_GROWTH, 1),
        f"{tenth.peak_bytes / 1e6:.0f}",
        at_most(whole.peak_bytes / 1e6, GOAL_MB, 0),
    ]


def _read_all(
    bench: Bench, prefix: Path, job: Job, scale: float
) -> tuple[str, list[Sample | BenchError]]:
    ranks = max(2, round(job.ranks * scale)) if job.grows_in_ranks else job.ranks
    calls = round(job.calls * scale)
    title = ", ".join([f"{ranks:,} ranks", f"{calls:,} calls", *job.options])
    trace, output = bench.space.data / "trace", bench.space.output
    bench.space.clear()
    run([prefix / "bench/made_job", trace, str(ranks), str(calls), *job.options])

    paths = {"TRACE": trace, "OUT": output / "out"}
    results: list[Sample | BenchError] = []
    for command in COMMANDS:
        print(f"{title}: {command}", file=sys.stderr)
        words: Command = [paths.get(word, word) for word in command.split()]
        try:
            results.append(bench.meter([*LIMITED, prefix / "bin/iotrail", *words]))
        except BenchError as error:
            results.append(error)
        shutil.rmtree(output)
        output.mkdir()
    return title, results
