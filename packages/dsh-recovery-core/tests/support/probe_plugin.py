"""A plugin that records what it hears, and lets a test call the `Host` over HTTP."""

import time
import uuid
from pathlib import Path

import msgspec

from dsh_recovery_core import Command, RecoveryError, Route, Tool, hookimpl

heard = []


class HostCall(msgspec.Struct):
    method: str
    args: list = []
    options: dict = {}


class Echo(msgspec.Struct):
    text: str


def refuse(text, session):
    raise RecoveryError("no", f"Not {text}.")


def block(gate):
    """Leaves a file beside `gate` to show that it has begun, then waits until `gate` exists."""
    Path(f"{gate}-{uuid.uuid4()}").touch()
    while not Path(gate).exists():
        time.sleep(0.1)
    return "passed"


async def block_the_event_loop(body):
    return block(body.text)


@hookimpl
def recovery_routes(recovery):
    async def host(call):
        return await getattr(recovery.host, call.method)(*call.args, **call.options)

    return [
        Route("/api/probe/heard", lambda: heard),
        Route("/api/probe/host", host, HostCall),
        Route("/api/probe/echo", lambda body: body.text, Echo),
        Route("/api/probe/block-a-thread", lambda body: block(body.text), Echo),
        Route("/api/probe/block-everything", block_the_event_loop, Echo),
    ]


@hookimpl
def recovery_tools():
    return [Tool("probe", "Echoes.", {"type": "object"}, lambda arguments, session: {**arguments, "in": session.id})]


@hookimpl
def recovery_commands():
    return [
        Command("probe", "Echoes.", "<text>", lambda text, _: text.upper()),
        Command("refuse", "No.", "<x>", refuse),
        Command("block", "Waits.", "<file>", lambda gate, _: block(gate)),
    ]


@hookimpl
async def recovery_session_opened(session):
    heard.append({"hook": "opened", "session": session})


@hookimpl
async def recovery_turn_started(session):
    heard.append({"hook": "started", "session": session})


@hookimpl
async def recovery_turn_ended(session, ending):
    heard.append({"hook": "ended", "session": session, "ending": ending})


@hookimpl
def recovery_before_tool(call):
    heard.append({"hook": "before", "call": call})


@hookimpl
async def recovery_after_tool(call, result):
    heard.append({"hook": "after", "call": call, "result": result})


@hookimpl
def recovery_tool_ended(call):
    if (command := call.arguments.get("command", "")).startswith(": block "):
        block(command.removeprefix(": block "))


@hookimpl
async def recovery_job_ended(call, result):
    heard.append({"hook": "job", "call": call, "result": result})
