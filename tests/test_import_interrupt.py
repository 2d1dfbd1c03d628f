"""An import that is stopped leaves nothing."""

import signal
import subprocess
from pathlib import Path

from harness import IOTRAIL


def test_a_signal_leaves_no_half_written_trace():
    Path("log").write_text('openat(AT_FDCWD, "/a", O_RDONLY) = 3\nclose(3) = 0\n' * 1_000_000)
    with subprocess.Popen([IOTRAIL, "import", "log", "-o", "out"]) as importing:
        while not list(Path().glob("out*")):
            assert importing.poll() is None
        importing.terminate()
    # On a very busy machine it may have finished first.
    left = [path.name for path in Path().glob("out*")]
    assert (importing.returncode, left) in [(-signal.SIGTERM, []), (0, ["out"])]
