"""Writes the man pages. Commands, options and calls come from the programs' help and from the public headers, and the
rest from the templates in this folder."""

import argparse
import subprocess
from pathlib import Path
from string import Template

import from_header
import from_help
from markup import code, paragraphs, text

HERE = Path(__file__).parent


def fill(page: str, parts: dict[str, str]) -> str:
    return Template((HERE / f"{page}.scd").read_text()).substitute(parts)


def page_of(header: from_header.Header) -> str:
    return paragraphs(
        "# NAME",
        text(f"libgpuprim-{header.name} - {header.summary}"),
        "# SYNOPSIS",
        code("#include <gpuprim/gpuprim.h>"),
        "# DESCRIPTION",
        header.description,
        "# SEE ALSO",
        "*libgpuprim*(3) has the rules that all calls share.\n",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scdoc", required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("headers", type=Path, nargs="+")
    arguments = parser.parse_args()

    steps = next(path for path in arguments.headers if path.name == "steps.h")
    headers = [header for path in sorted(arguments.headers) if (header := from_header.read(path, steps)).calls]
    index = (f"*libgpuprim-{each.name}*(3)\n\t{text(each.summary)}: {text(', '.join(each.calls))}." for each in headers)
    example = code((HERE / "../../examples/prefix_sum.c").read_text())
    pages = {f"libgpuprim-{header.name}.3": page_of(header) for header in headers}
    pages["libgpuprim.3"] = fill("libgpuprim.3", {"index": paragraphs(*index), "example": example})
    for page in "gpuprimd.8", "gpuprim.1":
        pages[page] = fill(page, from_help.parts(arguments.programs / Path(page).stem))

    for page, source in pages.items():
        name, section = page.split(".")
        source = f'{name}({section}) "gpuprim {arguments.version}"\n\n{source}'
        folder = arguments.output / f"man{section}"
        folder.mkdir(parents=True, exist_ok=True)
        roff = subprocess.check_output([arguments.scdoc], input=source, text=True)
        (folder / page).write_text(roff.replace("\n.SH ", "\n.nh\n.SH ", 1))  # .TH turns on hyphens, which split names
    for header in headers:
        for call in header.calls:
            (arguments.output / f"man3/{call}.3").write_text(f".so man3/libgpuprim-{header.name}.3\n")


if __name__ == "__main__":
    main()
