"""iotrail(1)."""

import re
from collections.abc import Iterator

from .commands import Command, Program

ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq"})


def escaped(text: str) -> str:
    text = re.sub(r"`(.*?)`", r"\\fB\1\\fR", text.translate(ESCAPES))
    return r"\&" + re.sub(r"[^\0-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)


def prose(paragraphs: list[str]) -> Iterator[str]:
    for paragraph in paragraphs:
        yield ".PP"
        for line in paragraph.split("\n"):
            # An indented line is an example or a table's row.
            yield from [".nf", escaped(line), ".fi"] if line.startswith(" ") else [escaped(line)]


def section(command: Command) -> Iterator[str]:
    yield f".SS {command.name}"
    yield escaped(f"`iotrail {command.name}` [OPTION...] {command.operands}")
    yield from prose([command.purpose + "."])
    for option in command.options:
        if option.long != "--help":
            names = ", ".join(f"`{name}`" for name in option.names)
            yield ".TP"
            yield escaped(f"{names} {option.value or ''}".rstrip())
            yield escaped(option.purpose + ".")
    yield from prose(command.details)


def manual(program: Program) -> Iterator[str]:
    yield f'.TH IOTRAIL 1 "" "iotrail {program.version}" "User Commands"'
    yield from [".nh", ".ad l"]
    yield from [".SH NAME", r"iotrail \- trace and analyse parallel I/O"]
    yield from [".SH SYNOPSIS", escaped("`iotrail` COMMAND [OPTION...] [OPERAND...]")]
    yield from [".SH DESCRIPTION", escaped(program.purpose), *prose(program.details)]
    yield ".SH COMMANDS"
    for command in program.commands:
        yield from section(command)
    yield ".SH EXIT STATUS"
    yield escaped("0 when done, 1 after a failure, and 2 for wrong usage. `run` has its own.")
    yield ".SH SEE ALSO"
    yield escaped("The manual in `share/doc/iotrail`, under the prefix where iotrail is installed.")
