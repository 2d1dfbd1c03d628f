"""The tracers: how to run each at its best, and how to count the calls in its trace."""

import gzip
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from .process import BenchError, Command, output_of
from .workloads import Workload
from .workspace import Workspace


@dataclass(frozen=True)
class Tool(ABC):
    prefix: Path

    key: ClassVar[str]
    """Its name on the command line."""
    title: ClassVar[str]
    needs: ClassVar[Sequence[str]]
    """Files that must be under the prefix."""
    traces: ClassVar[bool] = True
    """It keeps single calls, not only counters."""
    compact: ClassVar[bool] = False
    """A hundred million calls take neither gigabytes of memory nor of disk."""

    def settings(self, workload: Workload) -> Sequence[str]:
        """The configurations to try. The best result counts."""
        return ["default"]

    def label(self, function: str) -> str | None:
        """The name under which count() reports a function, or None if the tool ignores it."""
        return function

    @abstractmethod
    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        """The command that records the workload into space.output."""

    @abstractmethod
    def count(self, output: Path) -> Counter[str]:
        """The calls in the trace, by label."""


class Iotrail(Tool):
    key = title = "iotrail"
    needs = ("bin/iotrail",)
    compact = True

    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        run: Command = [self.prefix / "bin/iotrail", "run", "-o", space.output / "trace", "--"]
        return [*run, *workload.launcher, *workload.command]

    def count(self, output: Path) -> Counter[str]:
        rows = output_of([self.prefix / "bin/iotrail", "dump", output / "trace", "--format", "csv"])
        header = next(rows, b"").strip().split(b",")
        if b"func" not in header:
            raise BenchError("the dump has no func column")
        column = header.index(b"func")
        # The csv module takes minutes over a hundred million rows, and no comma is quoted this
        # early in a row.
        fields = (row.split(b",", column + 1) for row in rows)
        return _by_plain_name(Counter(row[column] for row in fields if len(row) > column))


class Recorder(Tool):
    key = "recorder"
    title = "Recorder"
    needs = ("lib/librecorder.so", "bin/recorder-summary")

    def settings(self, workload: Workload) -> Sequence[str]:
        # It ignores the interprocess pattern recognition outside MPI.
        return ["default", "intra", *(["inter", "intra+inter"] if workload.mpi else [])]

    def label(self, function: str) -> str | None:
        return None if function == "stat" else function

    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        variables = {
            "LD_PRELOAD": self.prefix / "lib/librecorder.so",
            "RECORDER_TRACES_DIR": space.output / "trace",
            "RECORDER_WITH_NON_MPI": int(not workload.mpi),
            "RECORDER_INTRAPROCESS_PATTERN_RECOGNITION": int("intra" in setting),
            "RECORDER_INTERPROCESS_PATTERN_RECOGNITION": int("inter" in setting),
        }
        # It overflows the usual stack near a million calls.
        raise_stack = ["sh", "-c", 'ulimit -s "$(ulimit -H -s)" && exec "$@"', "sh"]
        return [*raise_stack, *_with_variables(workload, variables)]

    def count(self, output: Path) -> Counter[str]:
        lines = output_of([self.prefix / "bin/recorder-summary", output / "trace"])
        rows = (re.fullmatch(rb"(\w+) +\d+ +(\d+)\s*", line) for line in lines)
        return _by_plain_name({row[1]: int(row[2]) for row in rows if row})


class Darshan(Tool):
    key = "darshan"
    title = "Darshan counters"
    needs: ClassVar[Sequence[str]] = ("lib/libdarshan.so", "bin/darshan-parser")
    traces = False
    compact = True
    _LABELS: ClassVar[Mapping[str, str]] = {
        "write": "POSIX_WRITES",
        "pwrite": "POSIX_WRITES",
        "read": "POSIX_READS",
        "pread": "POSIX_READS",
        "fwrite": "STDIO_WRITES",
    }

    def label(self, function: str) -> str | None:
        return self._LABELS.get(function)

    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        return _with_variables(workload, self._variables(workload, space))

    def count(self, output: Path) -> Counter[str]:
        counts: Counter[str] = Counter()
        for line in output_of([self.prefix / "bin/darshan-parser", output / "log.darshan"]):
            if row := re.match(rb"\w+\t\S+\t\d+\t(\w+)\t(\d+)\t", line):
                counts[row[1].decode()] += int(row[2])
        return counts

    def _variables(self, workload: Workload, space: Workspace) -> dict[str, object]:
        return {
            "LD_PRELOAD": self.prefix / "lib/libdarshan.so",
            "DARSHAN_LOGFILE": space.output / "log.darshan",
            **({} if workload.mpi else {"DARSHAN_ENABLE_NONMPI": 1}),
        }


class Dxt(Darshan):
    key = "dxt"
    title = "DXT"
    needs = ("lib/libdarshan.so", "bin/darshan-dxt-parser")
    traces = True
    compact = False
    _LABELS: ClassVar[Mapping[str, str]] = {
        "write": "X_POSIX write",
        "pwrite": "X_POSIX write",
        "read": "X_POSIX read",
        "pread": "X_POSIX read",
        "MPI_File_write_at": "X_MPIIO write",
        "MPI_File_read_at": "X_MPIIO read",
    }

    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        # DXT drops calls beyond its limits, which it counts in records of 1 KiB. They are fitted
        # to the workload, because it pays for clearing all that it is given. A call takes 40
        # bytes, in a buffer that doubles.
        files = workload.files + 1024
        records = (40 << workload.total_calls.bit_length()) // 1024 + 4 * files
        modules = 2 if workload.mpi else 1
        config = space.root / "darshan.conf"
        config.write_text(
            "MOD_ENABLE DXT_POSIX,DXT_MPIIO\n"
            f"MAX_RECORDS {records} DXT_POSIX,DXT_MPIIO\n"
            f"MAX_RECORDS {files} POSIX\n"
            f"MODMEM {(modules * records + files) // 1024 + 4}\n"
            f"NAMEMEM {files // 4096 + 1}\n"
        )
        variables = self._variables(workload, space) | {"DARSHAN_CONFIG_PATH": config}
        return _with_variables(workload, variables)

    def count(self, output: Path) -> Counter[str]:
        lines = output_of([self.prefix / "bin/darshan-dxt-parser", output / "log.darshan"])
        rows = (line.decode().split(maxsplit=3) for line in lines if line.startswith(b" X_"))
        return Counter(f"{row[0]} {row[2]}" for row in rows)


class DFTracer(Tool):
    key = "dftracer"
    title = "DFTracer"
    needs = ("lib/libdftracer_preload.so",)

    def label(self, function: str) -> str | None:
        return None if function == "stat" or function.startswith(("MPI_", "H5")) else function

    def command(self, workload: Workload, setting: str, space: Workspace) -> Command:
        variables = {
            "LD_PRELOAD": self.prefix / "lib/libdftracer_preload.so",
            "DFTRACER_ENABLE": 1,
            "DFTRACER_INIT": "PRELOAD",
            "DFTRACER_DATA_DIR": "all",
            "DFTRACER_INC_METADATA": 1,
            "DFTRACER_LOG_FILE": space.output / "trace",
        }
        return _with_variables(workload, variables)

    def count(self, output: Path) -> Counter[str]:
        return _by_plain_name(Counter(self._event_names(output)))

    @staticmethod
    def _event_names(output: Path) -> Iterator[bytes]:
        name = re.compile(rb'"name":"(\w+)"')
        for path in output.iterdir():
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as events:
                yield from (found[1] for found in map(name.search, events) if found)


def _with_variables(workload: Workload, variables: Mapping[str, object]) -> Command:
    """Set the variables inside the launcher, so that it is not traced itself."""
    assignments = (f"{name}={value}" for name, value in variables.items())
    return [*workload.launcher, "env", *assignments, *workload.command]


def _by_plain_name(counts: Mapping[bytes, int]) -> Counter[str]:
    """Merge the names that glibc gives one function, such as pread64 and __pread_chk."""
    merged: Counter[str] = Counter()
    for name, count in counts.items():
        merged[re.sub(r"^__x?|(64)?(_chk|_2)?$", "", name.decode(errors="replace"))] += count
    return merged
