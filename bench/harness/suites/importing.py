"""The CPU time that it takes to import an strace log."""

import sys
from collections.abc import Sequence
from statistics import median

from ..markdown import ABSENT, Table, at_least, ratio
from ..measure import Bench
from ..process import Command, run
from ..tools import Iotrail

WORKLOADS = {"strided": 500_000, "random": 500_000, "metadata": 80_000}
GOAL = 10


def measure(bench: Bench, names: Sequence[str]) -> Table:
    table = Table(
        "Importing an strace log, in lines for each second of CPU time",
        ["Workload", "iotrail", "strace-analyzer", f"iotrail / strace-analyzer (≥ {GOAL})"],
    )
    log = bench.space.data / "log.strace"
    iotrail = next((t.prefix / "bin/iotrail" for t in bench.tools if isinstance(t, Iotrail)), None)
    for name in names:
        workload = bench.workloads.callrate(name, WORKLOADS[name])
        bench.space.clear()
        # The options of strace-analyzer's own wrapper.
        run(["strace", "-f", "-r", "-T", "-o", log, *workload.command])
        lines = log.read_bytes().count(b"\n")
        rates: dict[str, list[float]] = {"ours": [], "peer": []}
        for index in range(bench.rounds or 3):
            runs: dict[str, Command] = {}
            if iotrail:
                runs["ours"] = [iotrail, "import", log, "-o", bench.space.output / str(index)]
            if bench.strace_analyzer:
                runs["peer"] = [sys.executable, bench.strace_analyzer / "strace_io_stats.py", log]
            for key, command in runs.items():
                rates[key].append(lines * 1e9 / bench.meter(command).cpu_ns)
        ours, peer = (median(values) if values else None for values in rates.values())
        cells = [f"{rate:,.0f}" if rate else ABSENT for rate in (ours, peer)]
        table.rows.append([workload.title, *cells, at_least(ratio(ours, peer), GOAL, 1)])
    return table
