"""The time and memory that `iotrail report` takes, and the size of its page."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

from ..markdown import Table, at_most
from ..measure import Bench
from ..tools import Iotrail
from ..workloads import Workload, Workloads

# Each makes about 5 million calls, except the last, which has 100,000 paths.
WORKLOADS: Mapping[str, Callable[[Workloads], Workload | None]] = {
    "strided": lambda make: make.callrate("strided", 5_000_000),
    "random": lambda make: make.callrate("random", 5_000_000),
    "ior-mpiio": lambda make: make.ior("MPIIO", block_kib=16, segments=39_000),
    "metadata": lambda make: make.callrate("metadata", 50_000),
}
GOAL_SECONDS = 2
GOAL_MB = 256
GOAL_PAGE_MB = 5


def measure(bench: Bench, names: Sequence[str]) -> Table:
    goals = [f"CPU s (≤ {GOAL_SECONDS})", f"MB (≤ {GOAL_MB})", f"Page, MB (≤ {GOAL_PAGE_MB})"]
    table = Table("Writing a report", ["Workload", "Calls", *goals])
    tool = next((tool for tool in bench.tools if isinstance(tool, Iotrail)), None)
    trace, page = bench.space.output / "trace", bench.space.data / "report.html"
    for name in names:
        workload = WORKLOADS[name](bench.workloads)
        if not workload or not tool:
            table.notes.append(f"Skipped {name}, which needs {'`--ior`' if tool else 'iotrail'}.")
            continue
        bench.record(tool, tool.settings(workload)[0], workload)
        runs = [
            bench.meter([tool.prefix / "bin/iotrail", "report", trace, "-o", page])
            for _ in range(bench.rounds or 5)
        ]
        figures = [
            at_most(median(run.cpu_ns for run in runs) / 1e9, GOAL_SECONDS, 2),
            at_most(median(run.peak_bytes for run in runs) / 1e6, GOAL_MB, 0),
            at_most(page.stat().st_size / 1e6, GOAL_PAGE_MB, 2),
        ]
        table.rows.append([workload.title, f"{workload.total_calls:,}", *figures])
    return table
