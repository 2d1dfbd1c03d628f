"""The command line, as the program's own --help describes it."""

import os
import re
import subprocess
from dataclasses import dataclass

OPTION = re.compile(r"  (?:(-\w), )?(--[\w-]+)(?:=(\S+))? +(.+)")
PATH_VALUES = {"TRACE", "FILE", "OUT", "GLOB", "DIRECTORY"}


@dataclass
class Option:
    short: str | None
    long: str
    value: str | None
    purpose: str

    @property
    def names(self) -> list[str]:
        return [self.short, self.long] if self.short else [self.long]

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if self.value and "|" in self.value else []

    @property
    def takes_path(self) -> bool:
        return (self.value or "").split(".")[0] in PATH_VALUES


@dataclass
class Command:
    name: str
    operands: str
    purpose: str
    options: list[Option]
    details: list[str]  # paragraphs

    @property
    def runs_program(self) -> bool:
        return self.operands.startswith("-- ")


@dataclass
class Program:
    version: str
    purpose: str
    commands: list[Command]
    details: list[str]


def paragraphs(*command: str) -> list[str]:
    environment = os.environ | {"LC_ALL": "C"}
    text = subprocess.check_output(command, env=environment, encoding="utf-8")
    return re.split(r"\n{2,}", text.strip("\n"))


def read_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"not an option's line in --help: {line}")
    return Option(*match.groups())


def read_command(path: str, name: str) -> Command:
    usage, purpose, *rest = paragraphs(path, name, "--help")
    command = Command(name, usage.partition("] ")[2], purpose, [], [])
    for paragraph in rest:
        heading, *lines = paragraph.split("\n")
        if heading.endswith(" Options:"):
            command.options += map(read_option, lines)
        else:
            command.details.append(paragraph)
    return command


def read_program(path: str) -> Program:
    _, purpose, listing, *details = paragraphs(path, "--help")
    commands = [read_command(path, line.split()[0]) for line in listing.split("\n")]
    return Program(paragraphs(path, "--version")[0].split()[1], purpose, commands, details)
