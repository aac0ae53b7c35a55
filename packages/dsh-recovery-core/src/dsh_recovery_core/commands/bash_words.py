"""Expands the words of bash, as far as the command's own text allows."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from dsh_recovery_core.commands.walk import Walk
from dsh_recovery_core.commands.words import HOME, UNKNOWN, Unreadable, Words, plain, wild

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_WORDS = 256
_MAX_VALUE = 65_536
# These stand for an unquoted space, `{`, `,` and `}` until the word has been split.
_SPACE, _OPEN, _COMMA, _CLOSE = "\x0e\x0f\x10\x11"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_SPACE + _OPEN + _COMMA + _CLOSE, " {,}")
_CHOICE = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*{_COMMA}[^{_OPEN}{_CLOSE}]*){_CLOSE}")


def expand(walk: Walk, node: Node) -> Words:
    pending, words = [_marked(walk, node)], []
    while pending:
        word = pending.pop()
        if found := _CHOICE.search(word):
            pending += [word[: found.start()] + each + word[found.end() :] for each in found[1].split(_COMMA)[::-1]]
        elif re.search(rf"{_OPEN}\w+\.\.\w+{_CLOSE}", word):
            words.append(UNKNOWN + word)
        else:
            words += filter(None, word.split(_SPACE)) if _SPACE in word else [word]
        if len(pending) + len(words) > _MAX_WORDS:
            raise Unreadable
    return tuple(word.translate(_UNMARK) for word in words)


def value(walk: Walk, node: Node) -> str:
    """As the right side of an assignment, which is not split."""
    return _marked(walk, node).translate(_UNMARK)


def _marked(walk: Walk, node: Node) -> str:
    word = _piece(walk, node, quoted=False)
    if len(word) > _MAX_VALUE:
        raise Unreadable
    if walk.text(node).startswith("~"):
        return HOME + word[1:] if word[1:2] in ("", "/") else UNKNOWN + word
    return word


def _piece(walk: Walk, node: Node, *, quoted: bool) -> str:
    text = walk.text(node)
    match node.type:
        case "word" | "number" | "{" | "}" | "==" | "$":
            return re.sub(r"(?s)\\(.)|[^\\]+", lambda found: found[1] or wild(found[0]).translate(_MARK), text)
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string" if not re.search(r"\\[^tn]", text):
            return text[2:-1].replace("\\t", "\t").replace("\\n", "\n")
        case "string":
            return _string(walk, node)
        case "concatenation" | "command_name":
            return "".join(_piece(walk, child, quoted=quoted) for child in node.children)
        case "process_substitution":
            return "/dev/fd/1"
    name = "PWD" if text == "$(pwd)" else found[1] if (found := re.fullmatch(r"\$\{?(\w+)\}?", text)) else ""
    if (known := walk.variables.get(name)) is None:
        return UNKNOWN + plain(text)
    return known if quoted else re.sub(r"\s+|^$", _SPACE, wild(known))


def _string(walk: Walk, node: Node) -> str:
    pieces, at = [], node.start_byte + 1
    for child in node.named_children:
        if child.type != "string_content":
            # The grammar counts the spaces before an expansion as part of it.
            start = child.end_byte - len(walk.text(child).lstrip())
            pieces += [_unescaped(walk.source[at:start]), _piece(walk, child, quoted=True)]
            at = child.end_byte
    return "".join([*pieces, _unescaped(walk.source[at : node.end_byte - 1])])


def _unescaped(text: str) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', lambda found: found[1] or "", text)
