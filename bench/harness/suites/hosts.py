"""A real MPI job on the tests' four hosts, whose wall clocks are minutes apart."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from ..markdown import Table
from ..measure import Bench
from ..process import Command, output_of
from ..tools import Iotrail

WORKLOADS = ("around", "inside")
PROGRAMS = Path(__file__).resolve().parents[3] / "tests/programs"
HOSTS = 4
LARGEST_SKEW_S = 300
NAMESPACES = "--map-root-user --net --uts --pid --fork --kill-child --mount-proc"


def _job(bench: Bench, recorder: Command, is_inside: bool) -> Command:
    def compiled(name: str, *flags: str, mpi: bool = False) -> Path:
        common = ["-D_GNU_SOURCE", f"-I{PROGRAMS}"]
        return bench.space.compiled(str(PROGRAMS / "hosts" / name), [*common, *flags], mpi)

    versions = f"-Wl,--version-script={PROGRAMS}/hosts/skew.map"
    skew = compiled("skew.c", "-shared", "-fPIC", versions)
    cluster: Command = ["unshare", *NAMESPACES.split(), "sh", PROGRAMS / "hosts/cluster.sh"]
    hosts = ",".join(f"node{number + 1}" for number in range(HOSTS))
    launcher: Command = [
        *f"mpirun.openmpi -np {HOSTS} -H {hosts} --bind-to none --mca btl self,tcp".split(),
        *["--mca", "mpi_yield_when_idle", "1", "--mca", "plm_rsh_agent"],
        compiled("agent.c"),
    ]
    both = [*launcher, *recorder] if is_inside else [*recorder, *launcher]
    preloads = ["env", f"LD_PRELOAD={skew}", f"HOST_PRELOAD={skew}"]
    return [*cluster, *preloads, *both, compiled("rounds.c", mpi=True)]


def measure(bench: Bench, names: Sequence[str]) -> Table:
    columns = ["`iotrail run`", "Runs", "Ranks lost", "Error of a clock, µs: median", "Largest"]
    table = Table(f"{HOSTS} hosts, with clocks up to {LARGEST_SKEW_S} s wrong", columns)
    trace = bench.space.output / "trace"
    for iotrail in (t.prefix / "bin/iotrail" for t in bench.tools if isinstance(t, Iotrail)):
        for name in names:
            lost, errors = 0, []
            for _ in range(bench.rounds or 10):
                bench.space.clear()
                bench.meter(_job(bench, [iotrail, "run", "-o", trace, "--"], name == "inside"))
                writes = ["--layer=mpiio", "--op=write", "--by=rank", "--format=json"]
                ranks = json.loads(b"".join(output_of([iotrail, "stats", trace, *writes])))
                summary = b"".join(output_of([iotrail, "summary", trace, "--format", "json"]))
                lost += HOSTS - len(ranks)
                moved = json.loads(summary)["job"][0]["largest_clock_move"]
                errors.append(abs(moved - LARGEST_SKEW_S) * 1e6)
            figures = [len(errors), lost, median(errors), max(errors)]
            table.rows.append([f"{name} the launcher", *(f"{each:,.0f}" for each in figures)])
    return table
