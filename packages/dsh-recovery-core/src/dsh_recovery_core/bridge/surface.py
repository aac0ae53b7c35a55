"""Lists the plugins' tools, commands, routes and UI modules for the shim, and runs them when dsh calls one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import anyio
import msgspec

from dsh_recovery_core.catalogue import Language, Text, reader, say, words
from dsh_recovery_core.errors import RecoveryError, describe
from dsh_recovery_core.plugins.dispatch import Dispatcher, Plugin, run
from dsh_recovery_core.plugins.values import Command, LiveSession, Route, Tool

T = TypeVar("T")

TOOL_SECONDS = 60.0


class Surface:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tools: dict[str, tuple[Plugin, Tool]] = {}
        self._commands: dict[str, tuple[Plugin, Command]] = {}
        self._routes: dict[str, tuple[Plugin, Route]] = {}

    async def collect(self) -> dict[str, object]:
        self._tools = await self._by_name("recovery_tools", Tool, lambda tool: tool.name)
        self._commands = await self._by_name("recovery_commands", Command, lambda command: command.name)
        self._routes = await self._by_name("recovery_routes", Route, lambda route: route.path)
        folders = await self._dispatcher.call("recovery_ui")
        return {
            "tools": [_pick(tool, "name", "description", "parameters") for _, tool in self._tools.values()],
            "commands": [_listed(command) for _, command in self._commands.values()],
            "routes": {path: _method(route) for path, (_, route) in self._routes.items()},
            "owners": {
                "tools": _owners(self._tools),
                "commands": _owners(self._commands),
                "connection": _owners(self._routes),
            },
            "ui": {each.plugin.name: str(each.value) for each in folders if isinstance(each.value, Path)},
        }

    async def tool(self, params: dict[str, Any]) -> object:
        plugin, tool = _find(self._tools, params["name"])
        with anyio.move_on_after(TOOL_SECONDS):
            return await self._run(plugin, tool.name, tool.handler, params["arguments"], _session(params))
        fault = self._dispatcher.report(plugin, f"{tool.name} took more than {TOOL_SECONDS:g} s")
        raise RecoveryError("timeout", fault)

    async def command(self, params: dict[str, Any]) -> str:
        reader.set(params.get("language"))  # each request is a task, with a context of its own
        try:
            plugin, command = _find(self._commands, params["name"])
            handler: Callable[..., Any] = command.handler
            arguments = [params["text"], _session(params)]
            if "sentAt" in params and command.after_crash:
                handler, arguments = command.after_crash, [*arguments, params["sentAt"]]
            return str(await self._run(plugin, f"/{command.name}", handler, *arguments))
        except RecoveryError as error:
            raise RecoveryError(error.code, _said(error.text)) from None

    async def route(self, params: dict[str, Any]) -> dict[str, object]:
        reader.set(params.get("language"))  # each request is a task, with a context of its own
        try:
            plugin, route = _find(self._routes, params["path"])
            if params["method"] != _method(route):
                raise RecoveryError("method-error", f"Use {_method(route)} for {route.path}.", status=405)
            if route.body is None:
                return {"status": 200, "body": await self._run(plugin, route.path, route.handler)}
            body = _decode(params["body"], route.body)
            value = await self._run(plugin, route.path, route.handler, body)
            return {"status": 200, "body": {"ok": True, "value": value}}
        except RecoveryError as error:
            refusal = {"code": error.code, "message": error.text} | ({"params": error.params} if error.params else {})
            return {
                "status": error.status,
                "body": {"ok": False, "error": msgspec.to_builtins(refusal, enc_hook=_said)},
            }

    async def _by_name(self, hook: str, kind: type, name_of: Callable[[Any], str]) -> dict[str, tuple[Plugin, Any]]:
        found: dict[str, tuple[Plugin, Any]] = {}
        for plugin, item in await self._dispatcher.gather(hook, kind):
            owner, first = found.setdefault(name_of(item), (plugin, item))
            if first is not item:
                self._dispatcher.report(plugin, f"{name_of(item)} is already taken by {owner.name}")
        return found

    async def _run(self, plugin: Plugin, what: str, handler: Callable[..., Any], *arguments: object) -> object:
        try:
            return msgspec.to_builtins(await run(handler, *arguments), enc_hook=_encode)
        except RecoveryError:
            raise
        except (Exception, SystemExit) as error:
            fault = self._dispatcher.report(plugin, f"{what} raised {describe(error)}", error)
            raise RecoveryError("internal", words("error.internal", fault=fault), status=500) from None


def _said(value: object) -> str:
    return say(value, reader.get() or "en")


def _encode(value: object) -> str:
    if not isinstance(value, Text):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return _said(value)


def _listed(command: Command) -> dict[str, object]:
    descriptions = {language: say(command.description, language) for language in get_args(Language)}
    return {
        **_pick(command, "name", "hint"),
        "descriptions": descriptions,
        "answersAfterCrash": bool(command.after_crash),
    }


def _method(route: Route) -> str:
    return "GET" if route.body is None else "POST"


def _owners(table: dict[str, tuple[Plugin, T]]) -> dict[str, str]:
    return {name: plugin.name for name, (plugin, _) in table.items()}


def _pick(item: object, *names: str) -> dict[str, object]:
    return {name: getattr(item, name) for name in names}


def _find(table: dict[str, tuple[Plugin, T]], name: str) -> tuple[Plugin, T]:
    if name not in table:  # it was registered with dsh before the sidecar last restarted
        raise RecoveryError("plugin-off", words("error.plugin-off", name=name), status=503)
    return table[name]


def _session(params: dict[str, Any]) -> LiveSession:
    return msgspec.convert(params["session"], LiveSession)


def _decode(body: str, shape: type) -> object:
    try:
        return msgspec.json.decode(body.strip() or "{}", type=shape)
    except (ValueError, RecursionError) as error:
        raise RecoveryError("bad-request", words("error.bad-request", cause=error), status=400) from None
