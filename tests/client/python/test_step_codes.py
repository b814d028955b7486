"""The protocol's page gives other clients the numbers that the headers have."""

import re

from daemons import ROOT

PAGE = (ROOT / "docs/protocol.md").read_text()
STEPS = (ROOT / "proto/include/gpuprim/steps.h").read_text()
TYPES = (ROOT / "proto/include/gpuprim/types.h").read_text()


def test_the_table_of_codes_is_the_headers() -> None:
    first_function = int(re.findall(r"GPUPRIM_NO_FN = (\d+)", STEPS)[0]) + 1
    codes = dict(enumerate(re.findall(r'X\(\w+, "(\w+)"\)', STEPS)))
    codes |= dict(enumerate(re.findall(r"X\(\w+, (\w+), \d", STEPS), first_function))
    shown: dict[int, str] = {}
    for first, row in re.findall(r"^\| (\d+) \|(.*)", PAGE, re.M):
        shown |= dict(enumerate(re.findall(r"`(\w+)`", row), int(first)))
    assert shown == codes
    assert len(codes) > 80


def test_types_and_operators_are_listed_in_their_order() -> None:
    def shown(start: str) -> list[str]:
        return re.findall(r"`(\w+)`", re.findall(rf"^- {start}:(.*)", PAGE, re.M)[0])

    assert shown("Types count from 1") == re.findall(r'X\(\w+, "(\w+)", \d', TYPES)
    assert shown("Operators count from 0") == re.findall(r'"(\w+)"', re.findall(r"GPUPRIM_OPS\(X\) (.*)", TYPES)[0])
