"""The catalogue has a text for everything that the code can say, and each text gets its parameters."""

import ast
import re
from pathlib import Path
from typing import get_args, get_type_hints

import recover_context
from recover_context.dsh.requests import Loss
from recover_context.engine import GitReason, Reason
from recover_context.engine.model.plans import UnitKind
from recover_context.errors import Code, words
from recover_context.surfaces.view.groups import KINDS

SOURCE = Path(recover_context.__file__).parent
ANSWERS = ("yes", "no", "all.yes", "all.no", "missing")


def literal_uses():
    """The key and the parameters of each `words("key", ...)` and `Code.NAME.error(...)` whose key is written out."""
    trees = (ast.parse(file.read_text("utf-8")) for file in SOURCE.rglob("*.py"))
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name, given = ast.unparse(call.func), {each.arg: each.value for each in call.keywords}
        if name == "words" and isinstance(call.args[0], ast.Constant):
            yield call.args[0].value, set(given)
        elif (code := re.fullmatch(r"Code\.(\w+)\.error", name)) and not call.args:
            case = given.pop("case", ast.Constant(""))
            if isinstance(case, ast.Constant):
                yield f"error.{Code[code[1]]}.{case.value}".rstrip("."), set(given)


def test_everything_has_a_text():
    needed = {
        *(key for key, _ in literal_uses()),
        *(f"reason.{reason}" for reason in Reason),
        *(f"git.reason.{reason}" for reason in GitReason),
        *(f"unit.{kind}" for kind in get_args(UnitKind)),
        *(f"loss.{kind}" for kind in get_args(get_type_hints(Loss)["kind"])),
        *(f"group.{kind.name}{part}" for kind in KINDS for part in ("", ".hint")),
        *(f"answer.{kind.name}.{part}" for kind in KINDS if kind.ticked is None for part in ANSWERS),
        *(key for file in SOURCE.rglob("*.js") for key in re.findall(r"\bt\('([\w.-]+)'", file.read_text("utf-8"))),
    }
    assert sorted(needed - set(words.texts("en"))) == []


def test_each_text_is_given_its_parameters():
    texts = words.texts("en")
    assert [key for key, given in literal_uses() if set(re.findall(r"\{(\w+)\}", texts[key])) - given] == []


def test_the_chinese_is_chinese():
    foreign = [key for key, text in words.texts("zh").items() if text.isascii()]
    assert sorted(foreign) == ["git.title", "language"]  # a name and a code
