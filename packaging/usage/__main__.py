"""usage IOTRAIL DIRECTORY: writes the man page and the shells' completion."""

import sys
from pathlib import Path

from .commands import read_program
from .completion import bash, zsh
from .manual import manual

program = read_program(sys.argv[1])
directory = Path(sys.argv[2])
directory.mkdir(parents=True, exist_ok=True)
for name, lines in {"iotrail.1": manual, "iotrail": bash, "_iotrail": zsh}.items():
    (directory / name).write_text("\n".join(lines(program)).rstrip() + "\n", encoding="utf-8")
