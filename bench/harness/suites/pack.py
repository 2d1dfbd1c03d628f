"""The size of a regular job's pack, as its ranks grow."""

from collections.abc import Sequence

from ..made import NO_BUILD, Job, build_directory, make_trace, read_trace
from ..markdown import Table
from ..measure import Bench

WORKLOADS = {"regular": 1000}
RANKS = [2, 20, 200, 2000]


def measure(bench: Bench, names: Sequence[str]) -> Table:
    columns = ["Ranks", "Trace", "Pack", "Pack, if all ranks have the same times"]
    table = Table("Packing a regular job, in bytes", columns)
    build = build_directory(bench)
    if not build:
        table.notes.append(NO_BUILD)
        return table

    def sizes(job: Job) -> list[int]:
        trace = make_trace(bench, build, job)
        read_trace(bench, build, "pack TRACE -o PACK")
        files = (file.stat().st_size for file in trace.iterdir())
        return [sum(files), trace.with_name("pack").stat().st_size]

    for name in names:
        calls = bench.workloads.scaled(WORKLOADS[name])
        for ranks in RANKS:
            figures = [
                *sizes(Job(ranks, ranks * calls)),
                sizes(Job(ranks, ranks * calls, "steady"))[1],
            ]
            table.rows.append([f"{number:,}" for number in [ranks, *figures]])
        table.notes.append(f"Each rank makes {calls:,} calls.")
    return table
