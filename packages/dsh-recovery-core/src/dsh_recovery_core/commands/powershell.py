"""Walks through a PowerShell script."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from dsh_recovery_core.commands.programs.cmdlets import ALIASES
from dsh_recovery_core.commands.walk import Place, Walk, bodies, parse
from dsh_recovery_core.commands.words import HOME, LIST, UNKNOWN, Unreadable, Words, wild

if TYPE_CHECKING:
    from tree_sitter import Node

# The grammar fails on `--tb=short`, `-Dx=1` and `$HOME\a`. It reads them as plain words once they start with a letter.
_MISREAD = re.compile(r"(?<= )-(?=-|[\w.-]+[=.])|\$(?=[\w:]+[\\/])|(?<= )\d(?=[\d.-]*(?:[/\\]|[._-][a-zA-Z]))")
_BARE_LIST = re.compile(r" [A-Za-z_.*~/\\][\w.*/\\-]*,|,(?= *[A-Za-z_.*~/\\])")  # it fails on `rm a, b` too
_PIECE = re.compile(
    r"""'(?P<single>(?:[^']|'')*)'|"(?P<double>(?:[^"`]|`.|"")*)"|(?P<comma>\s*,\s*)|(?P<bare>(?:[^'",`]|`.)+)""",
    re.DOTALL,
)
_EXPANSION = re.compile(r"`(.)|\$\{?((?:env:)?\w+)\}?", re.DOTALL | re.IGNORECASE)
_REDIRECTION = re.compile(r"[\d*]?>>?\s*(.*)", re.DOTALL)
_HARMLESS_METHOD = re.compile(
    r"(?i).*\.(?:trim\w*|split|to(?:string|lower|upper)|substring|contains|\w+swith)\(.*|\[math\]::.*"
)
_HARMLESS_TYPE = re.compile(r"(?i)\[(?:int|long|double|string|bool|math|datetime|regex|pscustomobject|ordered)\]")
_RUN_ONCE = ("program", "statement_list")
_DEFINITIONS = ("function_statement", "class_statement", "trap_statement", "data_statement", "stop_parsing")
_KEEP_THE_END = ("tee-object", "out-string", "out-host")


class PowerShellWalk(Walk):
    def read(self, place: Place) -> None:
        if re.search("[\u2013-\u2015\u2018-\u201e]|\r(?!\n)", self.source):  # to PowerShell: dashes, quotes, a new line
            raise Unreadable
        self.variables |= {"home": HOME, "env:userprofile": HOME, "env:home": HOME}
        masked = re.sub(r"`\r?\n", lambda found: " " * len(found[0]), _MISREAD.sub("x", self.source))
        masked = _BARE_LIST.sub(lambda found: found[0][:-1] + " ", masked)
        spans = bodies(self.source, r"@'\r?\n", lambda _: r"\n'@")
        self._node(parse("tree_sitter_powershell", masked, spans), place)

    def _node(self, node: Node, place: Place) -> None:
        while node.type.endswith("_expression") and node.child_count == 1:  # one level for each kind of operator
            node = node.children[0]
        place, text = self.visit(place), self.text(node)
        if node.type in _RUN_ONCE:
            self._statements(node, place)
        elif node.type == "pipeline":
            self._chain(node, place)
        elif node.type == "command":
            self._command(node, place)
        elif node.type == "assignment_expression":
            self._assign(node, place.unproven())
        elif node.type == "redirection":
            self._redirect(text, place)
            self._children(node, place)
        else:
            if self._may_do_anything(node, text):
                self.doubt(text, place)
            self.may_have_left |= node.type == "flow_control_statement"
            self._children(node, place)

    def _may_do_anything(self, node: Node, text: str) -> bool:
        if node.type.startswith("invokation"):
            return not _HARMLESS_METHOD.fullmatch(text) or len(re.findall(r"[.:]\w+\(", text)) > 1
        if node.type == "type_literal":
            return not _HARMLESS_TYPE.fullmatch(text)
        return node.type in _DEFINITIONS or (node.child_count == 0 and "$(" in text and text[0] not in "'#$")

    def _children(self, node: Node, place: Place) -> None:
        repeats = node.type.endswith(("_statement", "script_block_expression"))
        for name in re.findall(r"\$(\w+)\s*(?:[-+]?=|in\b)", self.text(node)) if repeats else ():
            self.variables.pop(name.lower(), None)
        with self.script.together(repeats), self.perhaps(repeats or node.type == "statement_block"):
            for child in node.named_children:
                self._node(child, replace(place, proven=False, repeats=place.repeats or repeats))

    def _statements(self, node: Node, place: Place) -> None:
        statements = [child for child in node.named_children if child.type not in ("comment", "empty_statement")]
        passes_on = statements and self.text(statements[-1]).strip().lower() == "exit $lastexitcode"
        deciding = statements[-2:] if passes_on else statements[-1:]
        for child in statements:
            self._node(child, replace(place, proven=place.proven and child in deciding))

    def _chain(self, node: Node, place: Place) -> None:
        links = node.named_children
        last_or = max((at for at, link in enumerate(links) if self.text(link).strip() == "||"), default=-2)
        for at, link in enumerate(links):
            if link.type != "pipeline_chain":
                self._node(link, place)
                continue
            stages = link.named_children
            filters = [index for index, stage in enumerate(stages) if self._name(stage) not in _KEEP_THE_END]
            with self.script.together(len(stages) > 1), self.perhaps(at == last_or + 1):
                for index, stage in enumerate(stages):
                    proven = place.proven and at > last_or + 1 and index == len(stages) - 1
                    filtered = place.filtered or index < max(filters, default=0)
                    self._node(stage, replace(place, proven=proven, filtered=filtered))

    def _assign(self, node: Node, place: Place) -> None:
        left, right = self.text(node.children[0]).strip().lower(), node.children[-1]
        self._node(right, place)
        # An environment variable, a property such as `$file.IsReadOnly`, or the defaults of every cmdlet.
        if not re.fullmatch(r"\$(?!psdefault)\w+", left):
            self.doubt(self.text(node), place)
        text = self.text(right).strip()
        is_literal = self.text(node.children[1]).strip() == "=" and re.fullmatch(r"""'[^']*'|"[^"]*\"""", text)
        self.variables[left[1:]] = self._word(text) if is_literal else UNKNOWN

    def _command(self, node: Node, place: Place) -> None:
        elements = node.child_by_field_name("command_elements")
        children = elements.children if elements else []
        spans: list[str] = [""]
        with self.script.together(">" in self.text(node)):
            for child in (*node.named_children[: -1 if elements else None], *children):
                self._node(child, place.unproven())
            for child in children:
                if child.type == "command_argument_sep" and self.text(child) != ":":
                    spans += [self.text(child).strip("` \t\r\n"), ""]
                elif child.type != "redirection":
                    spans[-1] += self.text(child)
            name = self._name(node)
            words = self._arguments([span for span in spans if span], place)
            if "-" not in name:  # only a cmdlet takes a list
                words = tuple(word.replace(LIST, ",") for word in words)
            self.run(self.text(node).strip(), (name, *words), place)
        if name in ("set-location", "push-location", "pop-location"):
            self.change_folder((name, *words))

    def _arguments(self, spans: list[str], place: Place) -> Words:
        words: list[str] = []
        for span in spans:
            if _REDIRECTION.fullmatch(span):  # the grammar takes `2>$null` for a word
                self._redirect(span, place)
            elif words and (words[-1].endswith(LIST) or span.startswith(",")):
                words[-1] += self._word(span)
            else:
                words.append(self._word(span))
        return tuple(words)

    def _redirect(self, text: str, place: Place) -> None:
        found = _REDIRECTION.fullmatch(text.strip())
        if not (found and re.fullmatch(r"(?i)&\d|\$null", found[1])):
            self.redirect(text, self._word(found[1]) if found and found[1] else UNKNOWN, place)

    def _name(self, node: Node) -> str:
        name = node.child_by_field_name("command_name")
        word = self._word(self.text(name).strip()) if name else ""
        return ALIASES.get(word.lower(), word.lower() if re.fullmatch(r"\w+-\w+", word) else word)

    def _word(self, text: str) -> str:
        if text.startswith(("(", "{", "@", "[")) or "$(" in text or re.match(r"\$\w+[.\[]", text):
            return UNKNOWN + text
        word = "".join(map(self._piece, _PIECE.finditer(text))).replace("\\", "/")
        return re.sub(f"(?:^|(?<={LIST}))~(?=/|$)", HOME, word)

    def _piece(self, found: re.Match[str]) -> str:
        def expanded(each: re.Match[str]) -> str:
            name = (each[2] or "").lower()
            return each[1] or self.variables.get("PWD" if name == "pwd" else name, UNKNOWN + each[0])

        if found["comma"]:
            return LIST
        if found["single"] is not None:
            return found["single"].replace("''", "'")
        if found["double"] is not None:
            return _EXPANSION.sub(expanded, found["double"].replace('""', '"'))
        return UNKNOWN if ">" in found["bare"] else _EXPANSION.sub(expanded, wild(found["bare"]))
