"""What a tool call can write. A tool that is not known here may write anywhere."""

import os

from dsh_recovery_core import ToolCall

_PATH_ARGUMENT = {"write": "file_path", "edit": "file_path", "str_replace_editor": "path"}
_READING = """
    read read_image glob grep skill web_fetch web_search present working_directory
    list_mcp_resources list_mcp_resource_templates read_mcp_resource cordis_inspect_list cordis_inspect_query
    session_search session_trace session_event_read session_event_search session_event_trace
    job_list job_output terminal_list terminal_read list_agents list_subagent_models wait_agent
"""
_TALKING = """
    ask_user_question exit_plan_mode todo_write create_goal get_goal update_goal send_message interrupt_agent
    schedule_create schedule_delete schedule_list schedule_update
    team_task_create team_task_get team_task_list team_task_update
"""
_CONTAINING = "subagent subagent_fork spawn_teammate workflow ralph"  # each call inside these has its own event
_HARMLESS = frozenset(f"{_READING} {_TALKING} {_CONTAINING}".split())


def can_write(call: ToolCall) -> bool:
    viewing = call.name == "str_replace_editor" and call.arguments.get("command") == "view"
    return not (viewing or call.name in _HARMLESS)


def edited_path(call: ToolCall) -> str | None:
    """The one file that an edit tool writes; None for any other tool."""
    path = call.arguments.get(_PATH_ARGUMENT[call.name]) if call.name in _PATH_ARGUMENT else None
    return os.path.join(call.session.cwd or "", path) if isinstance(path, str) else None


def command_of(call: ToolCall) -> str:
    """The text that a shell, `run_code` or an unknown tool is given. Its `description` is never run, so is left out."""
    return "\n".join(value for key, value in call.arguments.items() if isinstance(value, str) and key != "description")


def folder_of(call: ToolCall) -> str:
    """Where the command runs: the session's working directory, unless the call names another."""
    workdir = call.arguments.get("workdir")
    return os.path.join(call.session.cwd or "", workdir if isinstance(workdir, str) else "")
