"""The CPU time and peak memory of every reading command on very large traces."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..made import NO_BUILD, Job, build_directory, make_trace, read_trace
from ..markdown import ABSENT, Table, at_most
from ..measure import Bench, Sample
from ..process import BenchError

# Each job, and whether its tenth has fewer ranks rather than fewer steps.
WORKLOADS = {
    "ranks": (Job(100_000, 10_000_000, "halo"), True),
    "calls": (Job(1_000, 1_000_000_000), False),
    "paths": (Job(1_000, 30_000_000, "litter"), False),
}
COMMANDS = [
    "summary TRACE",
    "stats TRACE --by path,op --top 10",
    "stats TRACE --by rank --show sizes,latency,access",
    "status TRACE",
    "doctor TRACE",
    "conflicts TRACE",
    "diff TRACE TRACE",
    "report TRACE -o OUT",
    "dump TRACE --format csv",
    "export TRACE --to perfetto -o /dev/null",
    "export TRACE --to ctf -o OUT",
    "export TRACE --to otf2 -o OUT",
    "export TRACE --to parquet -o OUT",
    "pack TRACE -o PACK",
    "summary PACK",
]
GOAL_MB = 1000
GOAL_GROWTH = 13


def measure(bench: Bench, names: Sequence[str]) -> Table:
    jobs = [WORKLOADS[name] for name in names]
    return measure_growth(bench, "Reading large traces", jobs, COMMANDS)


def measure_growth(
    bench: Bench, subject: str, jobs: Sequence[tuple[Job, bool]], commands: Sequence[str]
) -> Table:
    """Each command on each job and on its tenth. With one command, a job takes one row."""
    has_several = len(commands) > 1
    table = Table(
        f"{subject} under `ulimit -n 64`, in CPU seconds and MB",
        [
            "Trace and command" if has_several else "Trace",
            "s at a tenth",
            "s",
            f"Growth (≤ {GOAL_GROWTH})",
            "MB at a tenth",
            f"MB (≤ {GOAL_MB})",
        ],
    )
    build = build_directory(bench)
    if not build:
        table.notes.append(NO_BUILD)
        return table
    for unscaled, in_ranks in jobs:
        job = unscaled.scaled(bench.workloads.scale, in_ranks)
        tenths = _read_all(bench, build, job.scaled(0.1, in_ranks), commands)
        wholes = _read_all(bench, build, job, commands)
        if has_several:
            table.rows.append([f"**{job}**", *[""] * 5])
        for command, tenth, whole in zip(commands, tenths, wholes, strict=True):
            label = f"`{command}`" if has_several else str(job)
            if isinstance(tenth, Sample) and isinstance(whole, Sample):
                table.rows.append([label, *_cells(tenth, whole)])
            else:
                table.rows.append([label, "failed", *[ABSENT] * 4])
                failure = tenth if isinstance(whole, Sample) else whole
                table.notes.append(f"`{command}` on {job}: {failure}")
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
    bench: Bench, build: Path, job: Job, commands: Sequence[str]
) -> list[Sample | BenchError]:
    print(job, file=sys.stderr)
    make_trace(bench, build, job)
    results: list[Sample | BenchError] = []
    for command in commands:
        try:
            results.append(read_trace(bench, build, command))
        except BenchError as error:
            results.append(error)
    return results
