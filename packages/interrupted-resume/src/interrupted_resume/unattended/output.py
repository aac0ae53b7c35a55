"""A headless job's standard output. It holds one answer, however many dsh processes the job took."""

import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from dsh_recovery_core import Session, Sessions

_LAST_EVENTS = (b'{"type":"final"', b'{"type":"error"')  # a `--json` stream ends with one of these
_DRAIN_SECONDS = 5


class Output:
    """Reads one dsh's output, and holds back its answer until the log shows that the job is over.

    dsh also prints an answer when a shutdown or an error cuts its turn. `--json` events pass through as they come.
    """

    def __init__(self, lines: Iterable[bytes], *, as_json: bool) -> None:
        self.answer = b""
        self._as_json = as_json
        self._thread = threading.Thread(target=self._read, args=(lines,), daemon=True)
        self._thread.start()

    def drain(self) -> None:
        """Call this once dsh has ended. A process that inherited the pipe could keep it open, so the wait is short."""
        self._thread.join(_DRAIN_SECONDS)

    def _read(self, lines: Iterable[bytes]) -> None:
        held = []
        for line in lines:
            if not self._as_json or line.startswith(_LAST_EVENTS) or not line.startswith(b"{"):
                held.append(line)
            elif line.endswith(b"\n"):  # else a crash tore the event
                write(line)
        self.answer = b"".join(held)


def write(data: bytes) -> None:
    with suppress(BrokenPipeError):  # the reader has left, as `head` does; the job goes on
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def logged_answer(sessions: Sessions, session: Session, *, as_json: bool) -> bytes:
    """What dsh would have printed, had it not died just after the turn ended."""
    messages = (data["message"]["content"] for _, data in sessions.events(session, "assistant/message"))
    texts = ("".join(part["text"] for part in content if part["type"] == "text") for content in messages)
    text = next(filter(None, texts), "")
    if not as_json:
        return text.encode() + b"\n"
    # Newer releases of dsh add the id and the reason, and tell scripts to judge the run by the reason.
    reason = next((data.get("reason") for _, data in sessions.events(session, "turn/end")), None)
    return msgspec.json.encode({"type": "final", "sessionId": session.id, "reason": reason, "text": text}) + b"\n"
