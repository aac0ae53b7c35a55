"""What each of dsh's tools does. To support a new tool, add it to one of the tables below. No IO.

A tool that is in none of them may write anywhere.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from dsh_recovery_core.plugins.values import LiveSession, ToolCall
from dsh_recovery_core.sessions.facts import OpenCall

Shell = Literal["bash", "pwsh"]

_PATCH_HEADER = re.compile(r"(\s*)\*\*\* (Add File|Update File|Delete File|Move to): (.+)")


def _one_path(path: str) -> list[str]:
    return [path]


def _patched_paths(patch: str) -> Iterator[str]:
    is_updating = False
    for header in filter(None, map(_PATCH_HEADER.fullmatch, patch.split("\n"))):
        indent, action, path = header.groups()
        if not (indent and is_updating):  # inside an update, an indented line is the file's own text
            is_updating = action in ("Update File", "Move to")
            yield path.rstrip()


# The argument that says which files an edit tool writes, and how to read it.
_EDIT_TOOLS: dict[str, tuple[str, Callable[[str], Iterable[str]]]] = {
    "write": ("file_path", _one_path),
    "edit": ("file_path", _one_path),
    "str_replace_editor": ("path", _one_path),
    "apply_patch": ("input", _patched_paths),
}

# The grammar of each shell's `command`.
_SHELLS: dict[str, Shell] = {"bash": "bash", "pwsh": "pwsh"}

_READING = """
    read read_image glob grep skill web_fetch web_search present working_directory exit_worktree
    list_mcp_resources list_mcp_resource_templates read_mcp_resource
    cordis_inspect cordis_inspect_list cordis_inspect_query list_session list_workspace plugin_market
    session_search session_trace session_event_read session_event_search session_event_trace
    job_list job_output terminal_list terminal_read user_terminal_list user_terminal_read
    list_agents list_subagent_models wait_agent
"""
_TALKING = """
    ask_user_question exit_plan_mode todo_write create_goal get_goal update_goal
    send_message session_send_message interrupt_agent
    schedule_create schedule_delete schedule_edit schedule_list schedule_update schedule_view
    team_task_create team_task_get team_task_list team_task_update
"""
_DELEGATING = "subagent subagent_fork spawn_teammate workflow ralph"  # each call inside these is reported by itself
_CANNOT_WRITE = frozenset(f"{_READING} {_TALKING} {_DELEGATING}".split())

# Edit tools from MCP servers and other plugins are known only by their names, so they may write more than they say.
_EDITOR_NAME = re.compile(r"(?:write|edit|create)_?file|apply_?patch|multi_?edit|notebook_edit|insert_content")
_EDITOR_WORDS = ({"write", "file"}, {"edit", "file"}, {"replace", "file"}, {"apply", "patch"})
_PATH_ARGUMENTS = ("file_path", "filePath", "path", "target_file", "notebook_path")


@dataclass(frozen=True, kw_only=True)
class ToolUse:
    """What a call does, as far as its tool and its arguments say."""

    can_write: bool = True
    is_edit: bool = False
    paths: tuple[str, ...] = ()  # the files that an edit names. A patch that fails may have written only some.
    writes_only_paths: bool = False
    command: str = ""  # a shell's command, or the text given to any other tool that may write anywhere
    shell: Shell | None = None  # the grammar of `command`. None if it has none, or is cut and so must not be parsed.
    is_cut: bool = False  # `command` or `paths` is incomplete, because an argument was too long
    folder: str | None = None  # where `command` starts. None if unknown: a persistent shell stays where `cd` left it.


def tool_use(call: ToolCall | OpenCall) -> ToolUse:
    """Paths are joined to the session's folder. An `OpenCall` has none, so its paths stay as the model wrote them."""
    if isinstance(call, OpenCall):
        call = ToolCall.from_log(call.id, call.name, call.arguments, LiveSession(id="", root_id="", turn=0))
    texts = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
    cwd = call.session.cwd or ""
    if call.name in _CANNOT_WRITE or (call.name == "str_replace_editor" and texts.get("command") == "view"):
        return ToolUse(can_write=False)
    if call.name in _EDIT_TOOLS:
        key, read_paths = _EDIT_TOOLS[call.name]
        paths = tuple(dict.fromkeys(os.path.join(cwd, path) for path in read_paths(texts.get(key, "")) if path))
        is_cut = key in call.cut
        return ToolUse(is_edit=True, paths=paths, writes_only_paths=bool(paths) and not is_cut, is_cut=is_cut)
    folder = (os.path.join(cwd, texts["workdir"]) if texts.get("workdir") else cwd) or None
    if call.name in _SHELLS:
        is_cut = "command" in call.cut
        # The log does not say which kind of shell ran, but only the ordinary kind requires a description.
        is_persistent = call.in_persistent_shell or "description" not in texts
        return ToolUse(
            command=texts.get("command", ""),
            shell=None if is_cut else _SHELLS[call.name],
            is_cut=is_cut,
            folder=None if is_persistent else folder,
        )
    is_edit = _is_named_like_an_editor(call.name)
    named = [os.path.join(cwd, texts[key]) for key in _PATH_ARGUMENTS if is_edit and texts.get(key)]
    return ToolUse(
        is_edit=is_edit,
        paths=tuple(named[:1]),
        command="\n".join(text for key, text in texts.items() if key != "description"),
        is_cut=bool(call.cut),
        folder=None if call.name == "terminal_send" else folder,
    )


def _is_named_like_an_editor(name: str) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)}
    return bool(_EDITOR_NAME.fullmatch(name.lower())) or any(pair <= words for pair in _EDITOR_WORDS)
