"""Starting programs, and turning their failures into one line."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

Command = Sequence[str | Path]

_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
# The caller's own settings would change what is measured.
_TRACER_VARIABLES = ("LD_PRELOAD", "IOTRAIL_", "RECORDER_", "DARSHAN_", "DXT_", "DFTRACER_")


class BenchError(Exception):
    """A figure cannot be had; the message says why."""


def output_of(command: Command, cwd: Path | None = None) -> Iterator[bytes]:
    """Yield the lines that a command prints as they come, since a dump can exceed memory."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_TRACER_VARIABLES)}
    with tempfile.TemporaryFile() as errors:
        try:
            child = subprocess.Popen(
                command,
                bufsize=1 << 20,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=cwd,
                env=_OPEN_MPI | inherited,
                process_group=0,
            )
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        with child:
            assert child.stdout
            try:
                yield from child.stdout
                status = child.wait()
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
                raise
        if status != 0:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").splitlines()
            said = [line.strip() for line in lines if line.strip("- ")]
            raise BenchError(": ".join([f"exit status {status}", *said[-1:]]))


def run(command: Command, cwd: Path | None = None) -> None:
    for _ in output_of(command, cwd):
        pass
