"""The programs that are traced, and the calls that each is known to make."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import Command
from .workspace import Workspace

RANKS = 2

_CALLS_PER_ROUND = {
    "stdio": {"fwrite": 1},
    "strided": {"pwrite": 1},
    "random": {"pread": 1},
    "threads": {"pwrite": 2},
    "metadata": dict.fromkeys(("open", "write", "close", "rename", "stat", "unlink"), 1),
}
_CALLS_PER_TRANSFER = {
    "POSIX": ("write", "read"),
    "MPIIO": ("MPI_File_write_at", "MPI_File_read_at", "pwrite", "pread"),
    "HDF5": ("H5Dwrite", "H5Dread", "MPI_File_write_at", "MPI_File_read_at", "pwrite", "pread"),
}
# An mdtest item is a file and a directory.
_CALLS_PER_ITEM = {
    "open": 2,
    "close": 2,
    "stat": 2,
    "write": 1,
    "read": 1,
    "unlink": 1,
    "mkdir": 1,
    "rmdir": 1,
}


@dataclass(frozen=True)
class Workload:
    title: str
    command: Command
    calls: Mapping[str, int]
    """The least number of calls to each function, over all ranks."""
    files: int = 1
    mpi: bool = False

    @property
    def launcher(self) -> Command:
        return ["mpirun", "-np", str(RANKS)] if self.mpi else []

    @property
    def total_calls(self) -> int:
        return sum(self.calls.values())


@dataclass(frozen=True)
class Workloads:
    """Makes workloads at a fraction of their nominal length."""

    space: Workspace
    ior_prefix: Path | None
    scale: float

    def callrate(self, mode: str, rounds: int) -> Workload:
        rounds = self.scaled(rounds)
        return Workload(
            f"callrate {mode} {rounds}",
            [self.space.compiled("workloads/callrate.c"), mode, self.space.data, str(rounds)],
            {function: n * rounds for function, n in _CALLS_PER_ROUND[mode].items()},
            files=2 * rounds if mode == "metadata" else 2,
        )

    def ior(self, api: str, block_kib: int, segments: int) -> Workload | None:
        if not self.ior_prefix:
            return None
        segments = self.scaled(segments)
        options = f"-a {api} -w -r -t 1k -b {block_kib}k -s {segments}"
        return Workload(
            f"ior {options}",
            [self.ior_prefix / "bin/ior", *options.split(), "-o", self.space.data / "ior.dat"],
            dict.fromkeys(_CALLS_PER_TRANSFER[api], RANKS * block_kib * segments),
            mpi=True,
        )

    def mdtest(self, items: int) -> Workload | None:
        if not self.ior_prefix:
            return None
        items = self.scaled(items)
        options = f"-n {items} -w 100 -e 100"
        return Workload(
            f"mdtest {options}",
            [self.ior_prefix / "bin/mdtest", *options.split(), "-d", self.space.data],
            {function: n * RANKS * items for function, n in _CALLS_PER_ITEM.items()},
            files=2 * RANKS * items,
            mpi=True,
        )

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))
