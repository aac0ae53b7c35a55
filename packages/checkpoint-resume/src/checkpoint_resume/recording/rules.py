"""The rules that make a finished call a checkpoint, and the `argSummary` that each one stores. No IO."""

import json
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from checkpoint_resume.masking import excerpt
from checkpoint_resume.store import EDIT_BURST, TEST_PASS
from checkpoint_resume.testruns.scope import moved
from checkpoint_resume.testruns.verdict import Outcome, outcomes
from dsh_recovery_core import ToolCall, ToolResult, tool_use

MAX_ARG_SUMMARY = 200

# File contents are never copied: they tell a fresh session little, and may be secret.
_CONTENT_KEYS = {"content", "new_string", "old_string", "file_text", "new_str", "old_str", "patch", "input", "edits"}


class Match(NamedTuple):
    """What a rule says about a call: the `stepType` and `argSummary` of its checkpoint."""

    type: str
    arg_summary: str


def edit_burst(first: ToolCall, second: ToolCall) -> Match:
    paths = dict.fromkeys((*paths_of(second), *paths_of(first)))
    return Match(EDIT_BURST, excerpt(" | ".join(f"file_path={path}" for path in paths), MAX_ARG_SUMMARY))


def passing_test(call: ToolCall, result: ToolResult, more_commands: Sequence[str]) -> Match | None:
    found = outcomes_of(call, result, more_commands) if result.exit_code == 0 else []
    passed = next((each for each in found if each.passed), None)
    return passed and Match(TEST_PASS, f"command={shown_command(tool_use(call).command, passed.text)}")


def outcomes_of(call: ToolCall, result: ToolResult, more_commands: Sequence[str]) -> list[Outcome]:
    if not (use := tool_use(call)).shell:
        return []
    folder = moved("/", use.folder or call.session.cwd or ".")
    output, exit_code = ("", None) if result.is_error else (result.output, result.exit_code)
    return outcomes(use.command, output, exit_code, folder=folder, shell=use.shell, more_commands=more_commands)


def shown_command(command: str, test: str) -> str:
    """The whole command if it is one line. A longer script may hold file contents, so only its `test` is shown."""
    return excerpt(test if "\n" in command.strip() else command, MAX_ARG_SUMMARY - len("command="))


def declared(step_type: str, call: ToolCall) -> Match:
    """For a call that another plugin made a checkpoint, through `recovery_classify_step`."""
    named = {key: _text(call, key) for key in ("command", "pattern", "query")}
    pairs = [f"{key}={value}" for key, value in {"file_path": _subject(call), **named}.items() if value]
    text = " | ".join(pairs[:3]) or _without_contents(call)
    return Match(excerpt(step_type, 40) or "step", excerpt(text, MAX_ARG_SUMMARY))


def input_of(call: ToolCall) -> str:
    """What the call works on, not masked. Of a longer script, which may hold file contents, only the first line."""
    if not tool_use(call).is_edit and (command := _text(call, "command")):
        first, *rest = command.strip().splitlines()
        return f"{first} …" if rest else first
    return _subject(call) or _without_contents(call)


def _without_contents(call: ToolCall) -> str:
    rest = {key: value for key, value in call.arguments.items() if key not in _CONTENT_KEYS}
    return json.dumps(rest, ensure_ascii=False)


def _text(call: ToolCall, key: str) -> str:
    return value if isinstance(value := call.arguments.get(key), str) and value.strip() else ""


def _subject(call: ToolCall) -> str:
    """The files that the call edits, or else the one that it looks at."""
    typed = _text(call, "file_path") or _text(call, "path")
    return ", ".join(paths_of(call)) or (typed and shown_path(typed, call))


def paths_of(call: ToolCall) -> list[str]:
    """The files that the call edits."""
    return [shown_path(path, call) for path in tool_use(call).paths]


def shown_path(path: str, call: ToolCall) -> str:
    """Relative to the workspace, because a fresh session starts there."""
    workspace = call.session.workspace
    return path if workspace is None else _from(workspace, os.path.join(workspace, call.session.cwd or "", path))


@lru_cache(maxsize=256)  # a long log edits the same files thousands of times
def _from(workspace: str, path: str) -> str:
    full = PurePath(os.path.normpath(path))
    return full.relative_to(workspace).as_posix() if full.is_relative_to(workspace) else str(full)
