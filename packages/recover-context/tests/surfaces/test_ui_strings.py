"""The web UI has an English and a Chinese text for everything that the Python side can tell it."""

import re
from pathlib import Path
from typing import get_args, get_type_hints

import recover_context
from recover_context.dsh.requests import Loss
from recover_context.engine import Reason
from recover_context.engine.model.plans import UnitKind
from recover_context.engine.model.reasons import GitReason
from recover_context.errors import Code

UI = Path(recover_context.__file__).parent / "ui"
ENTRY = re.compile(r"^  '?([\w.-]+)'?: \['(.*)', '(.*)'\],$", re.MULTILINE)
TEXTS = {key: texts for file in UI.glob("strings/*.js") for key, *texts in ENTRY.findall(file.read_text("utf-8"))}


def test_every_code_has_a_text():
    needed = {
        *(f"error.{code}" for code in Code),
        *(f"reason.{reason}" for reason in Reason),
        *(f"git.reason.{reason}" for reason in GitReason),
        *(f"unit.{kind}" for kind in get_args(UnitKind)),
        *(f"loss.{kind}" for kind in get_args(get_type_hints(Loss)["kind"])),
        *(key for file in UI.rglob("*.js") for key in re.findall(r"\bt\('([\w.-]+)'", file.read_text("utf-8"))),
    }
    assert sorted(needed - set(TEXTS)) == []


def test_the_chinese_is_chinese():
    chinese = {key: texts[1] for key, texts in TEXTS.items()}
    foreign = [key for key, text in chinese.items() if text.isascii() or ("{message}" in text and "error." in key)]
    assert sorted(foreign) == ["error.other", "git.title", "language"]  # an error of dsh's own, a name and a code
