"""The `recovery` argument of a hook, through which a plugin uses core."""

import logging
import re
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import anyio
import msgspec

from dsh_recovery_core.catalogue import Language, reader, words
from dsh_recovery_core.claims import Claim, ClaimAction, ClaimStore
from dsh_recovery_core.config import ConfigFile, General
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.host import Host
from dsh_recovery_core.plugins.dispatch import Dispatcher, Plugin
from dsh_recovery_core.plugins.values import Intent, Off, Restored, ToolCall, ToolResult, Veto
from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.sessions.facts import Session
from dsh_recovery_core.state import mailbox

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

RETRY_AFTER_FAULT_MS = 30_000
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")


class Recovery:
    """Core makes one for each plugin."""

    def __init__(self, dispatcher: Dispatcher, plugin: Plugin) -> None:
        self._dispatcher = dispatcher
        self._plugin = plugin
        self._claims = ClaimStore(dispatcher.home)
        self._instances: dict[object, Any] = {}
        self._making = threading.RLock()
        self._rival: str | None = None
        self._requests = dispatcher.home / plugin.name / "requests"
        self.home: Path = dispatcher.home
        self.sessions: Sessions = dispatcher.sessions
        self.log: logging.Logger = logging.getLogger(plugin.name)

    # The plugin's own things

    def config(self, schema: type[S]) -> S:
        """The plugin's section, as `recovery_config` declared it."""
        if self._plugin.problem:
            raise self._plugin.problem
        values = self._plugin.settings and self._plugin.settings.values
        if not isinstance(values, schema):
            raise TypeError(f"recovery_config does not declare {schema.__name__}")
        return values

    def configure(self, key: str, value: object) -> None:
        """Write a key of the plugin's section to `recovery.toml`, because the user asked. `config` then has it."""
        from dsh_recovery_core.config.editing import set_value  # here, because few runs need its library

        config = self._dispatcher.config
        if isinstance(config, RecoveryError):
            raise config
        set_value(config, self._plugin.name, key, value)
        self._plugin.settings = ConfigFile(self.home, config.sections).section(self._plugin.name)

    def instance(self, make: Callable[["Recovery"], T]) -> T:
        """Call `make(recovery)` the first time, and return the same object after that. Use it to keep state."""
        with self._making:
            if make not in self._instances:
                self._instances[make] = make(self)
            return cast(T, self._instances[make])

    def spawn(self, work: Callable[[], Awaitable[object]]) -> None:
        """Run `work` in the background until dsh stops. Call it from async code."""
        if self._dispatcher.tasks is None:
            raise _needs_dsh()
        self._dispatcher.tasks.start_soon(self._dispatcher.guard, self._plugin, "a background task", work, None)

    def now(self) -> int:
        """Milliseconds since the epoch, from a clock that tests can replace."""
        return self._dispatcher.clock()

    def language(self, prompt: str) -> Language:
        """The configured language or, under `auto`, that of the user's `prompt`."""
        config = self._dispatcher.config
        chosen = "auto" if isinstance(config, RecoveryError) else cast(General, config.general.values).language
        if chosen != "auto":
            return chosen
        return "zh" if _HAN.search(prompt) and not _KANA.search(prompt) else "en"

    @property
    def reader_language(self) -> Language | None:
        """The language of the browser whose route or slash command is being served. None if there is no browser."""
        return reader.get()

    # dsh

    @property
    def in_dsh(self) -> bool:
        """False on the command line, where there is no `host`."""
        return self._dispatcher.host is not None

    @property
    def host(self) -> Host:
        if self._dispatcher.host is None:
            raise _needs_dsh()
        return self._dispatcher.host

    async def caught_up(self, root_id: str) -> None:
        """Wait until this plugin's hooks have run for the root session's events so far.

        Do not call this from an event hook, which would wait for itself.
        """
        if self._dispatcher.caught_up:
            await self._dispatcher.caught_up(self._plugin.name, root_id)

    async def held_elsewhere(self, session: Session) -> bool:
        """Whether a dsh other than ours has the session open."""
        if not await anyio.to_thread.run_sync(self.sessions.is_held, session):
            return False
        return not self.in_dsh or session.id not in await self.host.loaded()

    async def rival(self) -> str | None:
        """The first of this plugin's `recovery_rivals` that is active in dsh. If there is one, do nothing."""
        if not self.in_dsh:
            return None
        rivals = self._dispatcher.items(await self._dispatcher.call_one(self._plugin, "recovery_rivals", {}), str)
        active = await self.host.active_plugins()
        self._rival = next((name for name in rivals if name in active), None)
        return self._rival

    async def check_off(self) -> Off | None:
        """Why this plugin should do nothing, or None if it is on. Asks dsh which rivals are active now."""
        if self.off != Off():  # if the config turns the plugin off, rivals do not matter
            await self.rival()
        return self.off

    @property
    def off(self) -> Off | None:
        """What `check_off` says, without asking dsh again. For sync code, and for hooks that hold up a tool."""
        settings = self._plugin.settings
        if settings and not getattr(settings.values, "enabled", True):
            return Off()
        return Off(self._rival) if self._rival else None

    # From a terminal to dsh

    def can_ask_dsh(self) -> bool:
        """Whether a running dsh answers `ask_dsh`, which otherwise takes some seconds to give up. Blocks."""
        return mailbox.is_served(self._requests)

    def ask_dsh(self, request: object, *, keep: bool = False) -> Any:
        """Send `request` to this plugin's `serve_terminal`, and return the handler's result as JSON data. Blocks.

        Raises the handler's refusal, or `dsh-down` if no dsh took the request. With `keep`, it then waits for the
        next dsh. A kept request is carried out again if dsh dies before answering, so it must be safe to repeat.
        """
        return mailbox.ask(self._requests, request, keep=keep)

    async def serve_terminal(
        self,
        schema: type[T],
        handler: Callable[[T], Awaitable[object]],
        accepts: Callable[[T], Awaitable[bool]] | None = None,
    ) -> None:
        """Answer `ask_dsh` until `dsh web` stops. A request that `accepts` turns down is left for another dsh."""
        if await self.host.ready():
            await mailbox.Server(self._requests, schema, handler, accepts, self.log).run()

    # Claims

    def lease(self, root_id: str, *, wait: float = 5.0) -> AbstractAsyncContextManager[None]:
        """Hold this while acting on a root session. After `wait` seconds, raises `RecoveryError` with code `busy`."""
        return self._claims.lease(root_id, wait)

    def handled(self, session: Session) -> Claim | None:
        """The claim on the session's last turn, if any. A claim forbids only automatic action. This reads a file."""
        return self._claims.read(session.id, session.last_turn.number) if session.last_turn else None

    async def claim(self, action: ClaimAction, root: Session, sessions: Sequence[Session] | None = None) -> None:
        """Store a claim on the last turn of each of `sessions`, and tell the plugins. Hold the lease first.

        By default, `sessions` are `root` and each of its subagents that was cut.
        """
        if sessions is None:
            subagents = await anyio.to_thread.run_sync(self.sessions.subagents, root)
            sessions = [root, *(child for child in subagents if child.is_cut)]
        claims = [
            Claim(
                session_id=session.id,
                turn=session.last_turn.number,
                root_id=root.id,
                action=action,
                plugin=self._plugin.name,
                at=self.now(),
            )
            for session in sessions
            if session.last_turn
        ]
        await anyio.to_thread.run_sync(self._claims.write, claims)
        for claim in claims:
            await self._dispatcher.call("recovery_claimed", claim=claim)

    # Asking the other plugins

    async def veto(self, intent: Intent) -> Veto | None:
        """The strongest objection: a denial, else the longest deferral. Ask before taking the lease."""
        vetoes = []
        for outcome in await self._dispatcher.call("recovery_veto", intent=intent):
            name = outcome.plugin.name
            if isinstance(outcome.value, Veto):
                vetoes.append(replace(outcome.value, plugin=name))
            elif intent.automatic and (outcome.fault or outcome.value):
                reason = outcome.fault or "recovery_veto returned something other than a Veto"
                vetoes.append(Veto(reason, retry_in_ms=RETRY_AFTER_FAULT_MS, plugin=name))
        return max(vetoes, key=lambda veto: (veto.retry_in_ms is None, veto.retry_in_ms or 0), default=None)

    async def briefing(self, intent: Intent) -> list[str]:
        """The lines that the plugins want the model to be told."""
        return [line for _, line in await self._dispatcher.gather("recovery_briefing", str, intent=intent)]

    async def changed_files(self, session: Session) -> list[str]:
        """Every path that any plugin knows the root session to have changed, each once."""
        found = await self._dispatcher.gather("recovery_changed_files", str, session=session)
        return list(dict.fromkeys(path for _, path in found))

    async def source_of(self, session_id: str) -> str | None:
        """The id of the session that this one was handed over from, if any plugin knows of one."""
        outcomes = await self._dispatcher.call("recovery_source_of", session_id=session_id)
        return next((each.value for each in outcomes if isinstance(each.value, str)), None)

    async def files_changed(self, session: Session, since: int, *, look: bool = False) -> bool | None:
        """Whether the workspace's files have changed since, if a plugin knows. One that saw a change is believed."""
        outcomes = await self._dispatcher.call("recovery_files_changed", session=session, since=since, look=look)
        return max((each.value for each in outcomes if isinstance(each.value, bool)), default=None)

    async def restored(self, operation: Restored) -> None:
        """Tell every plugin of a finished operation. Call it after releasing the lease, which they may want."""
        await self._dispatcher.call("recovery_restored", operation=operation)

    async def tests_passed(self, call: ToolCall, result: ToolResult) -> bool | None:
        """Whether the call's tests passed, if a plugin knows that it ran any. One that saw a failure is believed."""
        outcomes = await self._dispatcher.call("recovery_tests_passed", call=call, result=result)
        return min((each.value for each in outcomes if isinstance(each.value, bool)), default=None)

    async def classify_step(self, call: ToolCall, result: ToolResult) -> str | None:
        """The kind of checkpoint that a plugin takes this call for, if any does."""
        outcomes = await self._dispatcher.call("recovery_classify_step", call=call, result=result)
        return next((each.value for each in outcomes if each.value and isinstance(each.value, str)), None)


def _needs_dsh() -> RecoveryError:
    return RecoveryError("dsh-down", words("error.dsh-down"), status=503)
