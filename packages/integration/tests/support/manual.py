"""The manual's pages and samples, for the tests that run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[4]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for pattern in ("README*.md", "CHANGELOG.md", "docs/*.md", "packages/*/README.md")
    for path in sorted(ROOT.glob(pattern))
}


def samples(language):
    """The fenced blocks in a language, by `page:number`."""
    return {
        f"{page}:{number}": block
        for page, text in PAGES.items()
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S), 1)
    }


def commands():
    """Each distinct shell command, in the manual's order, without its comment."""
    lines = (line for block in samples("sh").values() for line in block.replace("\\\n", "").splitlines())
    return list(dict.fromkeys(filter(None, (re.sub(r"(^|\s+)# .*", "", line) for line in lines))))
