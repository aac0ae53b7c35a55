"""JSON-RPC 2.0 in both directions, one message a line."""

import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import anyio
import anyio.abc
import msgspec

from dsh_recovery_core.catalogue import words
from dsh_recovery_core.errors import RecoveryError, describe

MAX_LINE_BYTES = 32 << 20
Handler = Callable[[Any], Awaitable[Any]]

_APPLICATION_ERROR = -32000
_log = logging.getLogger("core")


class _Error(msgspec.Struct):
    code: int = _APPLICATION_ERROR
    message: str = ""
    data: str = "internal"  # the `RecoveryError` code


class _Message(msgspec.Struct):
    id: int | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: _Error | None = None


def read_messages(stream: BinaryIO) -> Iterator[_Message]:
    """Yield the message on each line. A malformed or overlong line is logged and skipped."""
    while line := stream.readline(MAX_LINE_BYTES):
        if not line.endswith(b"\n"):
            while (line := stream.readline(1 << 20)) and not line.endswith(b"\n"):
                pass
            _log.error("dropped a line from dsh that was cut off or longer than %d MiB", MAX_LINE_BYTES >> 20)
            continue
        try:
            yield msgspec.json.decode(line, type=_Message)
        except (ValueError, RecursionError) as error:
            _log.error("dropped a malformed line from dsh: %s", error)


class Peer:
    def __init__(self, output: BinaryIO, tasks: anyio.abc.TaskGroup) -> None:
        self.handlers: Mapping[str, Handler] = {}
        self._output = output
        self._tasks = tasks
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[_Message], None]] = {}

    async def request(self, method: str, params: object) -> Any:
        answered, replies = anyio.Event(), []

        def on_reply(reply: _Message) -> None:
            replies.append(reply)
            answered.set()

        request_id = next(self._ids)
        self._waiting[request_id] = on_reply
        try:
            self._send(id=request_id, method=method, params=params)
            await answered.wait()
        finally:
            del self._waiting[request_id]
        if error := replies[0].error:
            key = f"error.dsh.{error.data}"
            raise RecoveryError(error.data, words(key if key in words else "error.dsh", message=error.message))
        return replies[0].result

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    def receive(self, message: _Message) -> None:
        """Handlers start in the order that their messages arrive, and then run concurrently."""
        if message.method is not None:
            self._tasks.start_soon(self._answer, message.method, message)
        elif message.id in self._waiting:
            self._waiting[message.id](message)

    async def _answer(self, method: str, request: _Message) -> None:
        try:
            if method not in self.handlers:
                raise RecoveryError("unknown-method", f"There is no method {method!r}.")
            self._send_result(request, await self.handlers[method](request.params))
        except Exception as error:
            if not isinstance(error, RecoveryError):
                _log.exception("%s failed", method)
            code = error.code if isinstance(error, RecoveryError) else "internal"
            message = describe(error).encode(errors="backslashreplace").decode()
            self._send(id=request.id, error=_Error(message=message, data=code))

    def _send_result(self, request: _Message, result: object) -> None:
        try:
            self._send(id=request.id, result=result)
        except RecoveryError as error:  # the caller must not think that nothing happened
            message = f"The request was carried out, but its answer cannot be sent. {error.message}"
            raise RecoveryError(error.code, message) from None

    def _send(self, **fields: object) -> None:
        line = msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n"
        if len(line) > MAX_LINE_BYTES:
            raise RecoveryError("too-large", f"The message is larger than the limit of {MAX_LINE_BYTES >> 20} MiB.")
        with suppress(OSError):  # dsh has died, and the sidecar will exit when its input ends
            self._output.write(line)
            self._output.flush()
