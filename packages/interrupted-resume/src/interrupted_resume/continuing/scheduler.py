"""When to scan: after boot, when a deferred session is due, and regularly, in case another dsh has died."""

from collections import Counter

import anyio
import anyio.to_thread

from dsh_recovery_core import Recovery, Text
from interrupted_resume.config import Config
from interrupted_resume.continuing.scanner import Judged, Scanner
from interrupted_resume.continuing.sender import Sender, about
from interrupted_resume.rules.verdict import Verdict, Why
from interrupted_resume.wording import words

RESCAN_MS = 30_000
HELD_RESCAN_MS = 3_000  # on a restart, the old dsh may hold its sessions for a few seconds more
RETRY_MS = 5_000
MAX_FAILURES = 3
_MIN_PAUSE_MS = 200
_SETTLE_MS = 500  # from a turn's end until dsh has saved it and calls the session idle
# These errors mean that somebody else has the session just now. They do not count toward `MAX_FAILURES`.
_IN_USE = ("busy", "session/writer-held")


class Scheduler:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._scanner = recovery.instance(Scanner)
        self._sender = recovery.instance(Sender)
        self._logged: dict[str, object] = {}
        self._failed: Counter[tuple[str, int]] = Counter()
        self._stopping = False
        self._turn_failed: anyio.Event | None = None
        self._not_before = 0  # the end of the start-up delay, or of the pause after a continuation
        self.scans = 0
        self.next_scan_at = recovery.now() + self._config.startup_delay_ms

    @property
    def _config(self) -> Config:
        return self._recovery.config(Config)

    def note_boot(self) -> None:
        self._scanner.booted_at = self._recovery.now()
        self._pause(self._config.startup_delay_ms)

    def note_failed_turn(self) -> None:
        """Scan soon, so that the first of `error_delays_ms` does not depend on the regular scans."""
        if self._turn_failed and self._config.continue_after_errors:
            self._turn_failed.set()

    async def run(self) -> None:
        if not await self._recovery.host.ready():
            return
        self.note_boot()
        while True:
            await self._sleep_until_next_scan()
            if self._stopping:
                return
            try:
                await self.scan()
            except Exception as error:  # one failed scan must not end the scanning
                if await self._log_once("fault", words("log.scan-failed", error=str(error))):
                    self._recovery.log.exception("the scan failed")
                self.next_scan_at = self._recovery.now() + RETRY_MS

    async def _sleep_until_next_scan(self) -> None:
        while True:
            self._turn_failed = self._turn_failed or anyio.Event()
            with anyio.move_on_after(max(0, self.next_scan_at - self._recovery.now()) / 1000):
                await self._turn_failed.wait()
            if not self._turn_failed.is_set():
                return
            self._turn_failed = None
            self.next_scan_at = min(self.next_scan_at, max(self._not_before, self._recovery.now() + _SETTLE_MS))

    def _pause(self, milliseconds: int) -> None:
        self.next_scan_at = self._not_before = self._recovery.now() + milliseconds

    def stop(self) -> None:
        """Send nothing more. The shutdown is about to cut the running turns, and the next dsh continues those."""
        self._stopping = True

    async def scan(self) -> None:
        """Judge every recent session, continue those that are due, and set the time of the next scan."""
        mode = await self._scanner.mode()
        await self._log_once("mode", mode.text)
        if mode.state == "running":
            aside = await anyio.to_thread.run_sync(self._scanner.ledger.set_aside_if_damaged, self._recovery.now())
            if aside:
                await self._sender.log(words("log.ledger-damaged", name=aside.name))
        found = await self._scanner.judge_recent(mode) if mode.state in ("running", "dry-run") else []
        await self._report(found, dry_run=mode.state == "dry-run")
        self.scans += 1

        due = [each for each in found if each.verdict.decision == "continue" and mode.state == "running"]
        times = [each.verdict.due_at for each in found if each.verdict.due_at is not None]
        if due and not self._stopping:
            # Continue one session in each scan. That spaces them out, and each is judged again just before it starts.
            self._pause(self._config.stagger_ms if await self._continue(due[0]) else _MIN_PAUSE_MS)
            return
        now = self._recovery.now()
        times.append(now + (HELD_RESCAN_MS if any(each.verdict.code == Why.HELD for each in found) else RESCAN_MS))
        self.next_scan_at = max(min(times), now + _MIN_PAUSE_MS)

    async def _continue(self, found: Judged) -> bool:
        key = found.id, found.case.turn
        try:
            delivery = await self._sender.continue_if_still_due(found.case)
            if delivery in ("already-there", "moved-on"):
                # The log should soon show a later turn. If it never does, counting a failure ends the retries.
                self._set_back(key, words(f"delivery.{delivery}"), counts=True)
        except Exception as error:  # one session's trouble must not hold up the others
            self._set_back(key, str(error).rstrip("."), counts=getattr(error, "code", None) not in _IN_USE)
            return False
        return delivery in ("sent", "woken")

    def _set_back(self, key: tuple[str, int], why: str | Text, *, counts: bool) -> None:
        self._failed[key] += counts
        if self._failed[key] >= MAX_FAILURES:
            self._scanner.failures[key] = Verdict("skip", Why.REFUSED, why)
        else:
            self._scanner.failures[key] = Verdict("defer", Why.REFUSED, why, self._recovery.now() + RETRY_MS)

    async def _report(self, found: list[Judged], *, dry_run: bool) -> None:
        """Log the verdicts: all of them in the first scan, then only those that changed for a cut session."""
        lines = []
        for each in found:
            verdict, before = each.verdict, self._logged.get(each.id)
            now = self._logged[each.id] = (each.case.turn, verdict.decision, verdict.reason)
            if now != before and (not self.scans or each.case.tail is not None):
                word = "dry-run" if dry_run and verdict.decision == "continue" else verdict.decision
                lines.append((verdict.decision != "skip", about(each.case, words(f"log.{word}", why=verdict.reason))))
        if lines or not self.scans:
            count = Counter(each.verdict.decision for each in found)
            summary = words("log.scan", due=count["continue"], deferred=count["defer"], left=count["skip"])
            # The status route shows the log's last lines, so the sessions to be continued are sorted last.
            await self._sender.log(*(line for _, line in sorted(lines, key=lambda each: each[0])), summary)

    async def _log_once(self, topic: str, text: Text) -> bool:
        is_news = self._logged.get(f"/{topic}") != text
        if is_news:
            self._logged[f"/{topic}"] = text
            await self._sender.log(text)
        return is_news
