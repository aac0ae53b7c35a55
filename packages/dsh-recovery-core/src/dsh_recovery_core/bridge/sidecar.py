"""The sidecar: the Python process that the shim starts. It runs until its standard input ends."""

import asyncio
import logging
import math
import os
import signal
import sys
import threading
import time
from functools import partial
from importlib.metadata import version
from typing import Any, BinaryIO

import anyio
import anyio.abc

from dsh_recovery_core.bridge import memory
from dsh_recovery_core.bridge.relay import Relay
from dsh_recovery_core.bridge.rpc import Peer, read_messages
from dsh_recovery_core.bridge.surface import Surface
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.host import Host
from dsh_recovery_core.plugins.dispatch import Dispatcher
from dsh_recovery_core.plugins.loading import load_all
from dsh_recovery_core.state.log import LogFileHandler
from dsh_recovery_core.state.paths import dsh_home

# dsh allows a plugin five seconds to shut down.
_DRAIN_SECONDS = 2.0
_STOP_SECONDS = 1.0
_EXIT_SECONDS = 3.5


class Sidecar:
    def __init__(self, output: BinaryIO, tasks: anyio.abc.TaskGroup) -> None:
        self.peer = Peer(output, tasks)
        self.peer.handlers = {"initialize": self._initialize, "ping": _pong}
        self._tasks = tasks
        self._running: tuple[Dispatcher, Relay] | None = None

    async def stop(self) -> None:
        if self._running:
            dispatcher, relay = self._running
            with anyio.move_on_after(_DRAIN_SECONDS):
                await relay.drain()
            with anyio.move_on_after(_STOP_SECONDS):
                await dispatcher.call("recovery_stop")

    async def _initialize(self, params: dict[str, Any]) -> dict[str, object]:
        # This happens when the packages are upgraded under a running dsh, and the sidecar is then restarted.
        ours, theirs = version("dsh-recovery-core"), params["version"]
        if theirs != ours:
            raise RecoveryError("version", f"it has version {ours}, but dsh has loaded version {theirs}; restart dsh")
        host = Host(self.peer.request, params["profile"])
        dispatcher = await anyio.to_thread.run_sync(partial(load_all, dsh_home(), host=host))
        dispatcher.tasks = self._tasks
        dispatcher.on_fault = lambda plugin, fault: self.peer.notify("fault", {"plugin": plugin, "fault": fault})
        surface, relay = Surface(dispatcher), Relay(dispatcher, self._tasks)
        dispatcher.caught_up = relay.caught_up
        self.peer.handlers = {
            "ping": _pong,
            "event": relay.relay,
            "tool": surface.tool,
            "command": surface.command,
            "route": surface.route,
            "findLeftovers": lambda _: anyio.to_thread.run_sync(_find_leftovers),
            "stopLeftovers": lambda params: anyio.to_thread.run_sync(_stop_leftovers, params),
        }
        self._running = dispatcher, relay
        ignored = [] if isinstance(dispatcher.config, RecoveryError) else dispatcher.config.ignored
        state = {"version": ours, "plugins": await _states(dispatcher), "ignoredSettings": ignored}
        return {**state, **await surface.collect(), **await relay.start()}


async def _pong(_: object) -> None:
    pass


def _find_leftovers() -> dict[str, list[str]]:
    from dsh_recovery_core.bridge import leftovers  # with psutil, which is of no use until a command has run

    return leftovers.find()


def _stop_leftovers(params: dict[str, Any]) -> None:
    from dsh_recovery_core.bridge import leftovers

    leftovers.stop(params)


async def _states(dispatcher: Dispatcher) -> list[dict[str, object]]:
    states: list[dict[str, object]] = []
    for plugin in dispatcher.plugins:
        problem = plugin.problem and plugin.problem.message
        rival = None if problem else await dispatcher.contexts[plugin.name].rival()
        states.append({"name": plugin.name, "version": plugin.version, "problem": problem, "rival": rival})
        state = f"off: {problem}" if problem else f"standing down beside {rival}" if rival else "on"
        logging.getLogger(plugin.name).info("%s is %s", plugin.version, state)
        for sentence in plugin.ignored:
            logging.getLogger(plugin.name).warning(sentence)
    return states


async def _serve(requests: BinaryIO, replies: BinaryIO) -> None:
    # With anyio's default of 40 threads, the calls that wait on one stuck workspace could starve all the others.
    anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
    ended = anyio.Event()
    call_soon = asyncio.get_running_loop().call_soon_threadsafe  # anyio's portal would cost a task for every message
    async with anyio.create_task_group() as tasks:
        sidecar = Sidecar(replies, tasks)

        def read() -> None:
            # This runs in its own thread, so that it can end the process even if a plugin blocks the event loop.
            for message in read_messages(requests):
                call_soon(sidecar.peer.receive, message)
            call_soon(ended.set)
            time.sleep(_EXIT_SECONDS)
            os._exit(1)

        tasks.start_soon(memory.keep_trimming)
        threading.Thread(target=read, daemon=True).start()
        await ended.wait()
        await sidecar.stop()
        os._exit(0)  # without waiting for threads that a plugin left hanging


def main() -> None:
    # Move the RPC to other descriptors, so that a plugin's print(), input() or subprocess cannot disturb it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C also reaches dsh, which then stops the sidecar
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[LogFileHandler(dsh_home())])
    memory.share_one_heap()
    anyio.run(_serve, requests, replies)


if __name__ == "__main__":
    main()
