"""Reads a public header: groups of declarations between blank lines, each under the comment that describes it."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from markup import code, paragraphs, text

COLUMNS = 70  # what is left of a terminal's 80
LEADING_COMMENT = re.compile(r"\A/\*(.*?)\*/\n?", re.S)
BOILERPLATE = re.compile(
    r"^#ifdef __cplusplus\n.*\n#endif$|^#(if|endif|include|pragma|undef).*|^#define \w+_(H|CHECKED|ENUMERATOR)\b.*",
    re.M,
)
FUNCTION = re.compile(
    r"^(?!typedef)(?:GPUPRIM_CHECKED\s+)?(?:static inline\s+)?(\w[\w\s*]*?)\b(gpuprim_\w+)\(([^;{]*)\)"
    r"(?:;| \{[^\n]*\}$| \{$.*?^\})",
    re.M | re.S,
)
CALLS_MACRO = re.compile(r"^#define GPUPRIM_CALL_1.*^GPUPRIM_FUNCTIONS\(GPUPRIM_CALL\)$", re.M | re.S)
TYPE_OR_MACRO = re.compile(r"^(?:} |typedef .* |#define |(?=\w+\(X))(\w+)(?:;|\(X\)| [^\s{]+)$", re.M)


@dataclass
class Header:
    name: str
    summary: str
    calls: list[str]
    description: str  # in scdoc


def split_comment(group: str) -> tuple[str, str]:
    comment = LEADING_COMMENT.match(group)
    return (re.sub(r"\n \*", "\n", comment[1]).strip(), group[comment.end() :]) if comment else ("", group)


def prototype(function: re.Match[str]) -> str:
    result, name, parameters = function.groups()
    if name.endswith("_sized"):
        return ""
    words = [" ".join(part.split()).replace(" ", "\0") for part in f"{result}{name}({parameters});".split(",")]
    lines = textwrap.fill(", ".join(words), COLUMNS, subsequent_indent="    ", break_long_words=False)
    return lines.replace("\0", " ")


def comments_above(declarations: str) -> str:
    """Comments beside a struct's members would not fit a terminal."""

    def move(member: re.Match[str]) -> str:
        indent, declaration, comment = member.groups()
        lines = textwrap.fill(comment, COLUMNS, initial_indent=indent, subsequent_indent=indent + "   ")
        return f"{lines}\n{indent}{declaration}".rstrip()

    return re.sub(r"^( *)(.*?) *(/\*.*\*/)$", move, declarations, flags=re.M)


def table(macro: str) -> str:
    """The rows of a list of X(enumerator, ...)."""
    rows = re.findall(r'\bX\((\w+), ((?:"[^"]*"|[^")])*)\)', macro)
    return "\n".join([macro.split()[1], *(f"  GPUPRIM_{name:<20} {rest}" for name, rest in rows)])


def describe(group: str) -> tuple[list[str], str]:
    comment, declarations = split_comment(group)
    if comment.startswith("----"):
        return [], f"# {comment.strip('- ').upper()}"
    calls = [name for _, name, _ in FUNCTION.findall(declarations) if not name.endswith("_sized")]
    if re.match(r"#define \w+\(X\)", declarations):
        declarations = table(declarations)
    declarations = re.sub(r"{ (.*)\(GPUPRIM_ENUMERATOR\) }", r"{ \1 }", declarations)
    declarations = comments_above(FUNCTION.sub(prototype, declarations)).strip()
    if not declarations:
        return [], ""
    names = calls or TYPE_OR_MACRO.findall(declarations)
    title = text(names[0]) + (" and others" if names[1:] else "") if names else ""
    return calls, paragraphs(title and f"## {title}", code(declarations), text(comment))


def calls_of_functions(steps: str) -> str:
    """What the macro declares for each row of GPUPRIM_FUNCTIONS."""
    return "\n".join(
        f"gpuprim_array *gpuprim_{name}({', '.join(f'gpuprim_array *{each}' for each in 'abc'[: int(count)])});"
        for name, count in re.findall(r"\bX\(\w+, (\w+), (\d),", steps)
    )


def read(path: Path, steps: Path) -> Header:
    summary, rest = split_comment(path.read_text())
    rest = CALLS_MACRO.sub(calls_of_functions(steps.read_text()), rest)
    groups = [describe(group.strip()) for group in re.split(r"\n\n+(?=\S)", BOILERPLATE.sub("", rest))]
    return Header(
        name=path.stem,
        summary=re.split(r"\.\s|, which |\.$", summary)[0],
        calls=[call for calls, _ in groups for call in calls],
        description=paragraphs(*(entry for _, entry in groups)),
    )
