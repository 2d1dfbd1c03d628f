"""Completion for bash and zsh: the commands and options, followed by each shell's own logic."""

import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from .commands import Option, Program

LOGIC = Path(__file__).parent


def bash_value(option: Option) -> str:
    if not option.value:
        return ""
    return "PATH" if option.takes_path else " ".join(option.choices) or "TEXT"


def bash(program: Program) -> Iterator[str]:
    yield f"_iotrail_commands={quote(' '.join(command.name for command in program.commands))}"
    yield "_iotrail_describe() {\n    case $1 in"
    for command in program.commands:
        yield f"    {command.name}) runs_program={str(command.runs_program).lower()} options=("
        for option in command.options:
            yield from (f"        [{name}]={quote(bash_value(option))}" for name in option.names)
        yield "    ) ;;"
    yield "    esac\n}\n"
    yield (LOGIC / "completion.bash").read_text()


def zsh_specifications(option: Option) -> Iterator[str]:
    purpose = re.sub(r"[][\\]", r"\\\g<0>", option.purpose)
    action = f"({' '.join(option.choices)})" if option.choices else " "
    label = (option.value or "").replace(":", r"\:")
    for name in option.names:
        if option.value:
            joint = "=" if name == option.long else ""
            yield f"*{name}{joint}[{purpose}]:{label}:{'_files' if option.takes_path else action}"
        else:
            yield f"{name}[{purpose}]"


def zsh(program: Program) -> Iterator[str]:
    yield "#compdef iotrail\n\nlocal -a subcommands=("
    yield from (f"    {quote(f'{each.name}:{each.purpose}')}" for each in program.commands)
    yield ")\nlocal runs_program=false\nlocal -a specifications\ncase $words[2] in"
    for command in program.commands:
        yield f"{command.name}) runs_program={str(command.runs_program).lower()} specifications=("
        for option in command.options:
            yield from (f"    {quote(each)}" for each in zsh_specifications(option))
        yield ") ;;"
    yield "esac\n"
    yield (LOGIC / "completion.zsh").read_text()
