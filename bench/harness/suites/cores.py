"""How much sooner the reading commands are done on all cores, and under mpirun."""

import os
from collections.abc import Sequence
from statistics import median

from ..made import NO_BUILD, Job, build_directory, make_trace, read_trace
from ..markdown import Table
from ..measure import Bench
from ..process import Command

WORKLOADS = {"many-ranks": Job(1_000, 50_000_000), "one-thread": Job(1, 50_000_000)}
COMMANDS = [
    "summary TRACE",
    "stats TRACE --by path,op",
    "doctor TRACE",
    "report TRACE -o OUT",
    "dump TRACE --format csv",
    "export TRACE --to perfetto -o /dev/null",
    "export TRACE --to parquet -o OUT",
]


def measure(bench: Bench, names: Sequence[str]) -> Table:
    cores = sorted(os.sched_getaffinity(0))
    count = str(len(cores))
    launchers: dict[str, Command] = {
        "s on 1 core": ["taskset", "-c", str(cores[0])],
        f"Times faster on {count}": [],
        f"On {count} ranks of 1 core": ["mpirun", "-np", count, "--bind-to", "hwthread"],
    }
    table = Table("Reading on several cores, in elapsed time", ["Trace and command", *launchers])
    build = build_directory(bench)
    if not build:
        table.notes.append(NO_BUILD)
        return table
    for name in names:
        job = WORKLOADS[name].scaled(bench.workloads.scale)
        make_trace(bench, build, job)
        table.rows.append([f"**{job}**", *[""] * len(launchers)])
        for command in COMMANDS:
            alone, *shared = (
                median(
                    read_trace(bench, build, command, launcher).elapsed_ns
                    for _ in range(bench.rounds or 1)
                )
                for launcher in launchers.values()
            )
            gains = (f"{alone / each:.1f}" for each in shared)
            table.rows.append([f"`{command}`", f"{alone / 1e9:.2f}", *gains])
    return table
