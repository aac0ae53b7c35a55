"""Walks through a bash script.

It also works out which commands must have succeeded if the script exited with 0. Such a command is "proven".
In `a && b`, both are. In `a | b` and `a; b`, only `b` is.
"""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from dsh_recovery_core.commands.bash_words import expand, value
from dsh_recovery_core.commands.effects import is_harmless
from dsh_recovery_core.commands.walk import Place, Walk, bodies, parse
from dsh_recovery_core.commands.words import UNKNOWN, Unreadable, Words

if TYPE_CHECKING:
    from tree_sitter import Node

_CHAINS = ("list", "pipeline", "redirected_statement", "heredoc_redirect")
_BLOCKS = ("program", "subshell", "compound_statement", "do_group")
_ATTACHED = ("file_redirect", "herestring_redirect", "heredoc_body")
_SKIPPED = ("comment", "heredoc_start", "heredoc_end", "file_descriptor")
_HERE_DOCUMENT = r"""(?<!<)<<(-?) ?['"]?(\w{1,60})\b[^\n]{0,400}(?<![\\|&])\n"""
_PASS_STATUS_ON = (("exit",), ("exit", f"{UNKNOWN}$?"))
_LEAVING = ("exit", "return", "exec", "trap")
_MISREAD = ("!", "{", "}", "if", "then", "do")  # keywords that the grammar takes for commands after a `!`
_KEEP_THE_END = ("tail", "tee", "cat")
_SETS_VARIABLES = ("source", ".", "eval", "read", "mapfile", "readarray", "getopts", "printf", "let")
# To assign one of these changes what later commands do, even with no `export`.
_POWERFUL = re.compile(
    r"(?:\w*PATH|HOME|ENV|PS4|\w*(?:PAGER|EDITOR|OPTIONS|OPTS|CONFIG\w*)|(?:LD|DYLD|GIT|BASH|LESS)\w*)="
)


class _Stage(NamedTuple):
    node: Node
    attached: list[Node]  # its redirections


class BashWalk(Walk):
    def read(self, place: Place) -> None:
        spans = bodies(self.source, _HERE_DOCUMENT, _closing)
        self._node(parse("tree_sitter_bash", self.source, spans), place)

    def _node(self, node: Node, place: Place) -> None:
        if node.child_count == 0:
            return self._leaf(node, place)
        place = self.visit(place)
        if node.type == "command":
            self._command(_Stage(node, []), place)
        elif node.type in _BLOCKS and not self.text(node).startswith("(("):
            with self.subshell(node.type == "subshell"):
                self._block(node, place)
        elif node.type in _CHAINS:
            self._chain(node, place)
        elif node.type == "variable_assignment":
            self._assign(node, place)
        elif node.type == "for_statement":
            self._for(node, place.unproven())
        elif node.type == "file_redirect":
            self._redirect(node, place)
        else:
            self._other(node, place.unproven())
        return None

    def _leaf(self, node: Node, place: Place) -> None:
        text = self.text(node)
        # The grammar overlooks some substitutions, such as the one in ${a:-`b`}.
        if node.type in ("word", "regex", "extglob_pattern", "string_content") and _hides_a_command(text):
            self.doubt(text, place)
        elif node.type == "word" and text.startswith("\n"):
            raise Unreadable  # a line that starts with a backslash was taken for more arguments

    def _other(self, node: Node, place: Place) -> None:
        text = self.text(node)
        if node.type == "function_definition":  # it may take the name of a reader
            return self.doubt(text, place)
        if node.type == "test_command" and not text.startswith("[[") and ">" in text:
            self.doubt(text, place)
        if node.type in ("unset_command", "compound_statement", "arithmetic_expansion", "c_style_for_statement"):
            for name in re.findall(r"\w+", text):
                self.variables.pop(name, None)
        repeats = node.type in ("while_statement", "c_style_for_statement")
        if repeats:
            self._forget_assigned(text)
            place = replace(place, repeats=True)
        inner = node.type in ("command_substitution", "process_substitution")
        branches = node.type in ("if_statement", "elif_clause", "else_clause", "case_item", "while_statement")
        with (
            self.script.together(repeats or node.type == "process_substitution", detached=text.startswith(">(")),
            self.subshell(inner),
            self.perhaps(branches),
        ):
            before = dict(self.variables)
            for child in node.named_children:
                if child.type in ("elif_clause", "else_clause"):
                    self.variables = {name: each for name, each in before.items() if self.variables.get(name) == each}
                self._node(child, place)
        return None

    def _forget_assigned(self, loop: str) -> None:
        """What a loop changes differs from one round to the next."""
        for name in re.findall(r"\b(\w+)\+?=", loop) + (["PWD"] if re.search(r"\b(?:cd|pushd)\b", loop) else []):
            self.variables.pop(name, None)

    def _assign(self, node: Node, place: Place) -> None:
        setting = self._setting(node, place)
        name, _, assigned = setting.partition("=")
        exported = node.parent is not None and re.match(r"export|\w+ +-", self.text(node.parent))
        if name == "IFS" or ((exported or _POWERFUL.match(setting)) and not is_harmless(setting)):
            self.doubt(self.text(node), place)
        self.variables[name] = assigned

    def _setting(self, node: Node, place: Place) -> str:
        for child in node.named_children:
            self._node(child, place.unproven())
        name, operator = re.split(r"\b", self.text(node), maxsplit=2)[1:]
        right = node.child_by_field_name("value")
        return f"{name}={UNKNOWN if not operator.startswith('=') else value(self, right) if right else ''}"

    def _for(self, node: Node, place: Place) -> None:
        name = self.text(node.named_children[0])
        listed = node.children_by_field_name("value")
        for child in listed:
            self._node(child, place)
        if _POWERFUL.match(f"{name}="):
            self.doubt(name, place)
        with self.script.together(), self.perhaps():
            for word in [word for child in listed for word in expand(self, child)] or [UNKNOWN]:
                self.variables[name] = word
                self._node(node.named_children[-1], replace(place, repeats=place.repeats or UNKNOWN in word))

    def _block(self, node: Node, place: Place) -> None:
        statements = [child for child in node.named_children if child.type != "comment"]
        deciding = statements[-2:] if statements and self._words(statements[-1]) in _PASS_STATUS_ON else statements[-1:]
        for child in statements:
            # `set -e` ignores a failure inside `a && b`, and in a block that is itself tested.
            stops = "errexit" in self.options and node.type == "program" and len(_pipelines(child)) == 1
            decides = child in deciding or stops or (self._is_guarded(child) and node.type != "compound_statement")
            detached = child.next_sibling is not None and child.next_sibling.type == "&"
            with self.subshell(detached), self.script.together(detached, detached=True):
                self._node(child, replace(place, proven=place.proven and decides and not detached))

    def _chain(self, node: Node, place: Place) -> None:
        pipelines = _pipelines(node)
        counted = len(pipelines) - self._is_guarded(node)
        # In `a && b || c && d`, success proves only `d`.
        last_or = max((at for at, (operator, _) in enumerate(pipelines[:counted]) if operator == "||"), default=-1)
        options = None
        for at, (operator, stages) in enumerate(pipelines):
            left = self.may_have_left
            with self.perhaps(operator == "||"):
                self._pipeline(stages, replace(place, proven=place.proven and last_or < at < counted))
            if at == counted:  # the guard exits with the failure, so it hides nothing
                self.may_have_left = left
            options = set(self.options) if options is None else options
            if at <= last_or:
                self.options &= options
        self.options &= options or set()

    def _pipeline(self, stages: list[_Stage], place: Place) -> None:
        counts = place.proven and all(stage.node.type != "negated_command" for stage in stages)
        filters = [at for at, stage in enumerate(stages) if "".join(self._words(stage.node)[:1]) not in _KEEP_THE_END]
        with self.script.together(len(stages) > 1):
            for at, stage in enumerate(stages):
                proven = counts and (at == len(stages) - 1 or "pipefail" in self.options)
                here = replace(place, proven=proven, filtered=place.filtered or at < max(filters, default=0))
                lasts = self._words(stage.node) == ("exec",)  # its redirections hold for the rest of the script
                with self.subshell(len(stages) > 1), self.script.together(bool(stage.attached), detached=lasts):
                    for child in stage.attached:
                        self._attached(child, here)
                    if stage.node.type == "command":
                        self._command(stage, self.visit(here))
                    else:
                        self._node(stage.node, here)

    def _attached(self, node: Node, place: Place) -> None:
        if node.type != "heredoc_body":
            return self._node(node, place.unproven())
        start = next(each for each in node.parent.children if each.type == "heredoc_start") if node.parent else node
        if not re.search(r"""['"\\]""", self.text(start)) and _hides_a_command(self.text(node)):
            self.doubt(self.text(start), place)
        return None

    def _redirect(self, node: Node, place: Place) -> None:
        destinations = node.children_by_field_name("destination")
        for child in destinations:
            self._node(child, place.unproven())
        operator = next(child.type for child in node.children if not child.is_named)
        for word in expand(self, destinations[0]) if destinations and ">" in operator else ():
            if operator != ">&-" and not (operator == ">&" and re.fullmatch(r"\d*-?", word)):
                self.redirect(self.text(node), word, place)

    def _command(self, stage: _Stage, place: Place) -> None:
        node = stage.node
        with self.script.together(any(child.type == "file_redirect" for child in node.children)):
            settings = [self._setting(child, place) for child in node.children if child.type == "variable_assignment"]
            for child in node.named_children:
                if child.type != "variable_assignment":
                    self._node(child, place.unproven())
            if self._is_split(node):
                raise Unreadable
            # The grammar hangs the `b` of `rm a 2>/dev/null b` under the redirection.
            strays = [each for child in stage.attached for each in _strays(child)]
            words = (*self._words(node), *(word for each in strays for word in expand(self, each)))
            effect = self.run(self.text(node), (*settings, *words), place)
        self._follow(effect.layers[-1] if words[:1] in (("builtin",), ("command",)) else words)

    def _is_split(self, node: Node) -> bool:
        """Bash joins a word that a backslash and a line break divide. The grammar sees two."""
        return any(self.source[one.end_byte : two.start_byte] == "\\\n" for one, two in pairwise(node.children))

    def _is_guarded(self, node: Node) -> bool:
        """Whether it ends in `|| exit 1` or the like, which hides no failure."""
        operator, stages = _pipelines(node)[-1]
        guard = self._words(stages[0].node) if operator == "||" and len(stages) == 1 else ()
        return guard in _PASS_STATUS_ON or _is_failing_exit(guard)

    def _follow(self, words: Words) -> None:
        name = "".join(words[:1])
        if name in ("cd", "pushd", "popd"):
            self.change_folder(words)
        elif name in _SETS_VARIABLES and (name != "printf" or "-v" in words):
            kept = ("HOME",) if name == "eval" else ("HOME", "PWD")
            self.variables = {key: each for key, each in self.variables.items() if key in kept}
        elif name == "set":
            for flags, following in pairwise([*words[1:], ""]):
                named = {following} if flags.endswith("o") else set()
                named |= {"errexit"} if "e" in flags else set()
                if flags.startswith("-"):
                    self.options |= named
                elif flags.startswith("+"):
                    self.options -= named
        elif name in _MISREAD or (name in _LEAVING and not _is_failing_exit(words)):
            self.may_have_left = True

    def _words(self, node: Node) -> Words:
        """A simple command's name and arguments, without variables and redirections. Empty for any other node."""
        name = node.child_by_field_name("name") if node.type == "command" else None
        parts = [name, *node.children_by_field_name("argument")] if name else []
        return tuple(word for part in parts for word in expand(self, part))


def _pipelines(node: Node) -> list[tuple[str, list[_Stage]]]:
    """Each pipeline of a chain, with the operator before it.

    The grammar nests `a && b 2>&1 | c` as `(a && b) | c`, and hangs what follows `<<EOF` under the
    here-document. So the chain is flattened, and split again by bash's own precedence.
    """
    found: list[tuple[str, list[_Stage]]] = [("", [])]
    pending = [node]
    while pending:
        part = pending.pop()
        stages = found[-1][1]
        if part.type in _CHAINS:
            if part.type == "heredoc_redirect" and part.child_by_field_name("argument"):
                raise Unreadable
            pending += reversed(part.children)
        elif part.type in ("&&", "||"):
            found.append((part.type, []))
        elif part.type in _ATTACHED and stages:
            stages[-1].attached.append(part)
        elif part.is_named and part.type not in _SKIPPED:
            stages.append(_Stage(part, []))
    return found


def _closing(opening: re.Match[str]) -> str:
    indent = r"\t*" if opening[1] else ""
    return rf"\n{indent}{opening[2]}\r?(?=\n|$)"


def _strays(redirect: Node) -> list[Node]:
    closes = any(child.type in (">&-", "<&-") for child in redirect.children)
    return redirect.children_by_field_name("destination")[0 if closes else 1 :]


def _hides_a_command(text: str) -> bool:
    return re.search(r"`|\$\(", re.sub(r"(?s)\\.", "", text)) is not None


def _is_failing_exit(words: Words) -> bool:
    return len(words) == 2 and words[0] == "exit" and re.fullmatch(r"[1-9]\d?", words[1]) is not None
