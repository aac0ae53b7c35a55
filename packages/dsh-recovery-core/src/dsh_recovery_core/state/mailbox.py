"""Carries a request from a terminal to the same plugin inside `dsh web`. A terminal has no login to dsh's routes.

The terminal leaves `<id>.request` in a folder, and a dsh leaves `<id>.answer` beside it.

- An ordinary request lasts only while its terminal waits. A dsh takes it by making `<id>.taken`, as only one can.
- A kept request stays until it is answered, so it outlives the terminal and a crash of dsh. Only the dsh that holds
  the folder's lock carries these out.
"""

import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import anyio
import msgspec
from anyio import to_thread

from dsh_recovery_core.errors import RecoveryError, describe
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock

T = TypeVar("T")

PICKUP_SECONDS = 10  # an ordinary request that no dsh has taken by then is given up
_STARTING_SECONDS = 2  # a dsh that has only just started may not hold the lock yet
_ANSWER_SECONDS = 180
_POLL_SECONDS = 0.5
_LEFTOVER_SECONDS = 3600


class _Letter(msgspec.Struct, frozen=True):
    body: Any
    keep: bool = False
    version: int = 1


class _Answer(msgspec.Struct, frozen=True):
    """With a `code`, it is a refusal."""

    value: Any = None
    code: str | None = None
    message: str = ""
    version: int = 1


def ask(folder: Path, body: object, *, keep: bool) -> Any:
    """The terminal's side. Blocks until dsh has answered."""
    request = folder / f"{uuid.uuid4().hex}.request"
    answer = request.with_suffix(".answer")
    write_atomic(request, msgspec.json.encode(_Letter(body, keep)))
    try:
        reply = msgspec.json.decode(answer.read_bytes(), type=_Answer) if _wait(request, keep=keep) else None
    except BaseException:  # Ctrl-C too: a request that was given up must not be carried out later
        request.unlink(missing_ok=True)
        raise
    finally:
        for path in (request.with_suffix(".taken"), answer):
            path.unlink(missing_ok=True)
    if reply is None:
        raise RecoveryError("dsh-down", "No running `dsh web` took the request. Start one with `dsh-recovery web`.")
    if reply.code:
        raise RecoveryError(reply.code, reply.message)
    return reply.value


def is_served(folder: Path) -> bool:
    """Whether a running dsh answers the requests in `folder`."""
    if not (folder / ".lock").exists():
        return False
    with suppress(RecoveryError), file_lock(folder / ".lock", timeout=0):
        return False
    return True


def _wait(request: Path, *, keep: bool) -> bool:
    """True once there is an answer. False if no dsh is there to give one."""
    started = time.monotonic()
    while not request.with_suffix(".answer").exists():
        waited = time.monotonic() - started
        if waited > _ANSWER_SECONDS:
            raise RecoveryError("timeout", "dsh has not answered. It may still do what you asked.")
        if keep and waited > _STARTING_SECONDS:
            if not is_served(request.parent):
                return False
        elif not keep and waited > PICKUP_SECONDS:
            with suppress(FileNotFoundError, PermissionError):
                request.unlink()  # which fails if a dsh has taken it, or on Windows is reading it
                return False
        time.sleep(0.05)
    return True


async def _take(request: anyio.Path) -> None:
    """A rename alone would not do: on Windows, two processes can both rename one file."""
    taken = request.with_suffix(".taken")
    await taken.touch(exist_ok=False)
    try:
        await request.replace(taken)
    except OSError:  # it was withdrawn, or on Windows is being read
        await taken.unlink(missing_ok=True)
        raise


class Server(Generic[T]):
    """dsh's side."""

    def __init__(
        self,
        folder: Path,
        schema: type[T],
        handler: Callable[[T], Awaitable[object]],
        accepts: Callable[[T], Awaitable[bool]] | None,
        log: logging.Logger,
    ) -> None:
        self._folder = folder
        self._schema = schema
        self._handler = handler
        self._accepts = accepts
        self._log = log
        self._has_lock = False
        self._answered: set[anyio.Path] = set()  # not deleted yet: Windows refuses while another dsh reads the file

    async def run(self) -> None:
        with ExitStack() as held:
            while True:
                for request in await to_thread.run_sync(self._requests, held):
                    with suppress(OSError, ValueError, RecoveryError):  # withdrawn, taken, or not ours to read
                        await self._deal_with(anyio.Path(request))
                await anyio.sleep(_POLL_SECONDS)

    def _requests(self, held: ExitStack) -> list[Path]:
        """Also deletes leftovers: nobody collects the answer to a request that had to wait."""
        if not self._has_lock:
            with suppress(OSError, RecoveryError):  # another dsh has it, for now
                held.enter_context(file_lock(self._folder / ".lock", timeout=0))
                self._has_lock = True
        paths = list(self._folder.glob("*"))
        for path in paths:
            with suppress(OSError):
                if path.suffix in (".answer", ".taken") and path.stat().st_mtime < time.time() - _LEFTOVER_SECONDS:
                    path.unlink()
        return [path for path in paths if path.suffix == ".request"]

    async def _deal_with(self, request: anyio.Path) -> None:
        if request not in self._answered:
            await self._carry_out(request)
        if request in self._answered:
            await request.unlink(missing_ok=True)
            self._answered.remove(request)

    async def _carry_out(self, request: anyio.Path) -> None:
        letter = msgspec.json.decode(await request.read_bytes(), type=_Letter)
        if letter.version > 1 or (letter.keep and not self._has_lock):
            return
        if not letter.keep and abs(time.time() - (await request.stat()).st_mtime) > PICKUP_SECONDS:
            await request.unlink()  # its terminal was killed
            return
        body = msgspec.convert(letter.body, self._schema)
        if self._accepts and not await self._accepts(body):
            return
        if not letter.keep:
            await _take(request)
        await to_thread.run_sync(write_atomic, Path(request.with_suffix(".answer")), await self._answer(body))
        self._answered.add(request)

    async def _answer(self, body: T) -> bytes:
        try:
            return msgspec.json.encode(_Answer(await self._handler(body)))
        except Exception as error:  # left unanswered, a kept request would fail again at every look
            self._log.warning("could not carry out %r from a terminal: %s", body, describe(error))
            code = error.code if isinstance(error, RecoveryError) else "internal"
            return msgspec.json.encode(_Answer(code=code, message=describe(error)))
