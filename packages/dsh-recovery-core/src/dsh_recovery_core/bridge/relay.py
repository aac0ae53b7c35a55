"""Passes dsh's events to the plugins. A tool waits for each plugin, but only until that plugin's deadline.

Each plugin has one queue per root session, so it hears a session's events in order, one at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio
import anyio.abc
import msgspec
from msgspec.structs import replace

from dsh_recovery_core.plugins.dispatch import HOOK_SECONDS, Dispatcher, Plugin
from dsh_recovery_core.plugins.values import LiveSession, ToolCall, ToolResult

_HOLDING = ("before_tool", "approved", "after_tool", "tool_ended")  # dsh waits for these, the last not at once
EVENTS = ("session_opened", "turn_started", "turn_ended", "approval_asked", "job_ended", *_HOLDING)

_Source = tuple[str, str, str | None]  # a plugin, a hook and a workspace


class _Event(msgspec.Struct, rename="camel"):
    name: str
    session: LiveSession | None = None
    ending: str | None = None
    call: ToolCall | None = None
    result: ToolResult | None = None
    in_time: list[str] | None = None  # the plugins that the tool waited for; None if the tool never came to run


@dataclass
class _Delivery:
    """One event on its way to one plugin."""

    plugin: Plugin
    hook: str
    session: LiveSession | None  # None for `recovery_start`
    deadline: float
    done: anyio.Event = field(default_factory=anyio.Event)

    @property
    def queue(self) -> tuple[str, str]:
        return self.plugin.name, self.session.root_id if self.session else ""

    @property
    def source(self) -> _Source:
        """What is remembered as slow if this delivery misses its deadline. Other workspaces are not affected."""
        return self.plugin.name, self.hook, self.session.workspace if self.session else None


class Relay:
    def __init__(self, dispatcher: Dispatcher, tasks: anyio.abc.TaskGroup) -> None:
        self._dispatcher = dispatcher
        self._tasks = tasks
        self._seconds: dict[str, float] = {}  # each plugin's `recovery_timeout`
        self._last_in_queue: dict[tuple[str, str], _Delivery] = {}
        self._slow: set[_Source] = set()  # no tool waits for these sources until they meet a deadline again

    async def start(self) -> dict[str, object]:
        """Start the plugins. Returns which events the shim should send, and how long it may wait for an answer."""
        for outcome in await self._dispatcher.call("recovery_timeout"):
            if isinstance(outcome.value, int | float) and outcome.value > 0:
                self._seconds[outcome.plugin.name] = outcome.value
        self._send("recovery_start", None, lambda _: {})
        longest = max(
            sum(max(map(self._limit, stage)) for stage in self._dispatcher.stages(f"recovery_{name}"))
            for name in _HOLDING
        )
        return {
            "events": [name for name in EVENTS if self._dispatcher.implementing(f"recovery_{name}")],
            "holdMs": 1000 * (max(HOOK_SECONDS, longest) + 1),
        }

    async def relay(self, params: Any) -> list[str]:
        """Returns the plugins that dealt with the event in time, or that have no hook for it."""
        event = msgspec.convert(params, _Event)
        hook = f"recovery_{event.name}"
        session = event.call.session if event.call else event.session
        deliveries = self._send(hook, session, lambda plugin: _arguments(event, plugin))
        await self._wait_for(deliveries)
        in_time = [each.plugin.name for each in deliveries if each.done.is_set() and each.source not in self._slow]
        return in_time + [plugin.name for plugin in self._dispatcher.plugins if hook not in plugin.hooks]

    async def caught_up(self, plugin: str, root_id: str) -> None:
        if last := self._last_in_queue.get((plugin, root_id)):
            await last.done.wait()

    async def drain(self) -> None:
        for last in list(self._last_in_queue.values()):
            await last.done.wait()

    def _limit(self, plugin: Plugin) -> float:
        return self._seconds.get(plugin.name, HOOK_SECONDS)

    def _send(
        self, hook: str, session: LiveSession | None, arguments_for: Callable[[Plugin], dict[str, object]]
    ) -> list[_Delivery]:
        """Queue the event for every plugin. A stage's time starts at the deadline of the stage before it."""
        deliveries: list[_Delivery] = []
        for stage in self._dispatcher.stages(hook):
            earlier = tuple(deliveries)
            start = max((each.deadline for each in earlier), default=anyio.current_time())
            for plugin in stage:
                delivery = _Delivery(plugin, hook, session, start + self._limit(plugin))
                # A session's first event waits for the plugin's `recovery_start`.
                previous = self._last_in_queue.get(delivery.queue) or self._last_in_queue.get((plugin.name, ""))
                self._last_in_queue[delivery.queue] = delivery
                self._tasks.start_soon(self._deliver, delivery, arguments_for(plugin), previous, earlier)
                deliveries.append(delivery)
        return deliveries

    async def _deliver(
        self,
        delivery: _Delivery,
        arguments: dict[str, object],
        previous: _Delivery | None,
        earlier_stages: Sequence[_Delivery],
    ) -> None:
        if previous:
            await previous.done.wait()
        await self._wait_for(earlier_stages)
        await self._dispatcher.call_one(delivery.plugin, delivery.hook, arguments, self._limit(delivery.plugin))
        if anyio.current_time() < delivery.deadline:
            self._slow.discard(delivery.source)
        else:
            self._slow.add(delivery.source)
        if self._last_in_queue[delivery.queue] is delivery:
            del self._last_in_queue[delivery.queue]
        delivery.done.set()

    async def _wait_for(self, deliveries: Sequence[_Delivery]) -> None:
        """Wait until each is done or past its deadline. A tool is not held up by one that is known to be slow."""
        for delivery in deliveries:
            if delivery.hook.removeprefix("recovery_") not in _HOLDING or delivery.source not in self._slow:
                with anyio.CancelScope(deadline=delivery.deadline):
                    await delivery.done.wait()
                if not delivery.done.is_set():
                    self._slow.add(delivery.source)


def _arguments(event: _Event, plugin: Plugin) -> dict[str, object]:
    result = event.result
    if result and event.name != "job_ended" and "recovery_before_tool" in plugin.hooks:
        result = replace(result, released_early=event.in_time is not None and plugin.name not in event.in_time)
    return {"session": event.session, "ending": event.ending, "call": event.call, "result": result}
