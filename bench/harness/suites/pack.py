"""The size of a regular job's pack, as its ranks grow."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ..made import NO_BUILD, Job, build_directory, make_trace, read_trace
from ..markdown import Table
from ..measure import Bench

WORKLOADS = {"regular": 1000}
RANKS = [2, 20, 200, 2000]
HEADER_BYTES, PARTS, PARTS_OF_TIMES = 24, 10, 2


def _varint(stream: BinaryIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte - 0x80 + (_varint(stream) << 7)


def _bytes_of_times(pack: Path) -> int:
    """The stored length of the last parts of each bundle; see docs/format.md."""
    total = 0
    with pack.open("rb") as stream:
        while stream.read(HEADER_BYTES):
            for part in range(PARTS):
                _varint(stream)
                stored = len(stream.read(_varint(stream)))
                total += stored if part >= PARTS - PARTS_OF_TIMES else 0
    return total


def _packed(bench: Bench, build: Path, job: Job) -> Path:
    trace = make_trace(bench, build, job)
    read_trace(bench, build, "pack TRACE -o PACK")
    return trace.with_name("pack")


def measure(bench: Bench, names: Sequence[str]) -> Table:
    columns = ["Ranks", "Trace", "Pack", "Without timestamps"]
    table = Table("Packing a regular job, in bytes", columns)
    build = build_directory(bench)
    if not build:
        table.notes.append(NO_BUILD)
        return table

    for name in names:
        calls = bench.workloads.scaled(WORKLOADS[name])
        for ranks in RANKS:
            pack = _packed(bench, build, Job(ranks, ranks * calls))
            trace = sum(file.stat().st_size for file in pack.with_name("trace").iterdir())
            figures = [ranks, trace, pack.stat().st_size]
            # The times at which a chunk and a process end are stored among the other numbers.
            steady = _packed(bench, build, Job(ranks, ranks * calls, "steady"))
            figures.append(steady.stat().st_size - _bytes_of_times(steady))
            table.rows.append([f"{number:,}" for number in figures])
        table.notes.append(f"Each rank makes {calls:,} calls.")
    return table
