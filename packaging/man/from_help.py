"""Reads a program's --help, in argp's layout."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from markup import paragraphs, text

OPTION = re.compile(r"  (?:(-.), |    )(--[\w-]+)(\S*)\s*(.*)")
COMMAND = re.compile(r"  ([a-z][\w-]*)\s+(.*)")
ARGPS_OWN = {"--help", "--usage", "--version"}


@dataclass
class Help:
    usage: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)  # the name, and the entry in scdoc
    commands: list[str] = field(default_factory=list)


def read(program: Path, *command: str) -> Help:
    # With no margin to speak of, an entry is one line, or two if the option's name is very long.
    environment = {"ARGP_HELP_FMT": "rmargin=9999,opt-doc-col=100,no-dup-args-note"}
    output = subprocess.check_output([program, *command, "--help"], env=environment, text=True)
    found = Help()
    for line in re.sub(r"\n {100}", " ", output).splitlines():
        if line.startswith(("Usage:", "  or:")):
            found.usage.append(text(line.split(":", 1)[1]))
        elif option := OPTION.fullmatch(line):
            short, name, value, meaning = option.groups()
            names = ", ".join(f"*{each}*" for each in (short, name) if each)
            value = re.sub(r"[^][=].*?(?=]?$)", lambda match: f"_{text(match[0])}_", value, count=1)
            found.options.append((name, f"{names}{value}\n\t{text(meaning.rstrip('.'))}."))
        elif entry := COMMAND.fullmatch(line):
            found.commands.append(entry[1])
        elif line.strip() and not re.fullmatch(r" \S.*:", line):  # which heads a group of options
            found.prose.append(text(line))
    return found


def parts(program: Path) -> dict[str, str]:
    """What a page's template may ask for."""
    top = read(program)
    shared = ARGPS_OWN | {name for name, _ in top.options}
    commands = []
    for command in top.commands:
        own = read(program, command)
        options = [entry for name, entry in own.options if name not in shared]
        commands += [f"## {own.usage[0]}", *own.usage[1:], *own.prose[:1], *options, *own.prose[1:]]
    return {
        "usage": paragraphs(*top.usage),
        "options": paragraphs(*(entry for _, entry in top.options)),
        "commands": paragraphs(*commands),
    }
