"""The public API of dsh-recovery-core. Every other module, except `testing`, is private."""

from dsh_recovery_core.catalogue import Catalogue, Language, Text, say
from dsh_recovery_core.claims import Claim
from dsh_recovery_core.commands.reading import read_command
from dsh_recovery_core.commands.values import Part, Reading, Write
from dsh_recovery_core.config import ConfigSection
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.host import Host
from dsh_recovery_core.plugins.hookspecs import hookimpl
from dsh_recovery_core.plugins.recovery import Recovery
from dsh_recovery_core.plugins.values import (
    Command,
    Finding,
    Intent,
    LiveSession,
    Off,
    Restored,
    Route,
    Tool,
    ToolCall,
    ToolResult,
    Veto,
)
from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.sessions.facts import Damage, LastTurn, Message, OpenCall, PastTurn, Process, Session, Tail
from dsh_recovery_core.setup.launcher import Launcher
from dsh_recovery_core.setup.process import as_typed, command_line
from dsh_recovery_core.setup.standalone import load_recovery
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock
from dsh_recovery_core.state.log import append_log
from dsh_recovery_core.state.paths import dsh_home, private_dir
from dsh_recovery_core.terminal import json_option, local_time, print_json, print_table
from dsh_recovery_core.text import printable, shorten
from dsh_recovery_core.tools import ToolUse, tool_use

__all__ = [
    "Catalogue",
    "Claim",
    "Command",
    "ConfigSection",
    "Damage",
    "Finding",
    "Host",
    "Intent",
    "Language",
    "LastTurn",
    "Launcher",
    "LiveSession",
    "Message",
    "Off",
    "OpenCall",
    "Part",
    "PastTurn",
    "Process",
    "Reading",
    "Recovery",
    "RecoveryError",
    "Restored",
    "Route",
    "Session",
    "Sessions",
    "Tail",
    "Text",
    "Tool",
    "ToolCall",
    "ToolResult",
    "ToolUse",
    "Veto",
    "Write",
    "append_log",
    "as_typed",
    "command_line",
    "dsh_home",
    "file_lock",
    "hookimpl",
    "json_option",
    "load_recovery",
    "local_time",
    "print_json",
    "print_table",
    "printable",
    "private_dir",
    "read_command",
    "say",
    "shorten",
    "tool_use",
    "write_atomic",
]
