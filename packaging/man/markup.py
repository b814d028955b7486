"""Plain text as scdoc."""

import re


def text(words: str) -> str:
    """One line, in which only `quoted` words are set apart."""
    escaped = re.sub(r"[\\*_+]|^[^\w`]", r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"`([^`]+)`", r"*\1*", escaped).replace("`", "\\`")


def code(lines: str) -> str:
    return "```\n" + re.sub(r"[\\`]", r"\\\g<0>", lines.rstrip()) + "\n```"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
