"""The peak memory that a tool adds to a single-threaded process."""

from collections.abc import Sequence

from ..markdown import Table, at_most, figure_cells
from ..measure import Bench, Sample, ours

# Random reads compress worst, and their file stays the same sparse 64 MiB at any length.
WORKLOADS = {"1m": 1_000_000, "100m": 100_000_000}
LONGEST_FOR_ALL_TOOLS = 10_000_000
GOAL_MB = 8


def measure(bench: Bench, names: Sequence[str]) -> Table:
    table = Table(
        "Added peak memory, in MB",
        ["Workload", *(tool.title for tool in bench.tools), f"iotrail (≤ {GOAL_MB})"],
    )
    for name in names:
        workload = bench.workloads.callrate("random", WORKLOADS[name])
        short = workload.total_calls <= LONGEST_FOR_ALL_TOOLS
        tools = [tool for tool in bench.tools if short or tool.compact]
        figures = bench.compare(workload, tools, _added_megabytes, default_rounds=1)
        cells = figure_cells(bench.tools, figures, decimals=1)
        table.rows.append([workload.title, *cells, at_most(ours(figures), GOAL_MB, 1)])
        if skipped := ", ".join(tool.title for tool in bench.tools if tool not in tools):
            table.notes.append(f"Not run at {name}, which would take gigabytes: {skipped}.")
    return table


def _added_megabytes(traced: Sample, untraced: Sample) -> float:
    return (traced.peak_bytes - untraced.peak_bytes) / 1e6
