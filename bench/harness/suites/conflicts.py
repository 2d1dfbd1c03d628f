"""How the CPU time and peak memory of `iotrail conflicts` grow, on traces of many shapes."""

from collections.abc import Sequence

from ..made import Job
from ..markdown import Table
from ..measure import Bench
from .scale import measure_growth

# Each job, and whether its tenth has fewer ranks rather than fewer steps.
WORKLOADS = {
    "readback": (Job(1_000, 10_000_000, "readback"), False),
    "overwrite": (Job(1_000, 5_000_000, "random"), False),
    "halo-ranks": (Job(100_000, 10_000_000, "halo"), True),
    "halo-steps": (Job(1_000, 10_000_000, "halo"), False),
    "counter": (Job(1_000, 10_000_000, "counter"), False),
    **{
        shape: (Job(20_000, 2_000_000, shape), True)
        for shape in ("relay", "restart", "files", "table", "records", "chain", "tangle")
    },
}


def measure(bench: Bench, names: Sequence[str]) -> Table:
    jobs = [WORKLOADS[name] for name in names]
    return measure_growth(bench, "Finding conflicts", jobs, ["conflicts TRACE --model all"])
