"""Gathers the facts from dsh, the logs and the other plugins, and judges them. It changes nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import anyio.to_thread
import msgspec

from dsh_recovery_core import Intent, Language, Recovery, RecoveryError, Session, Text
from interrupted_resume.config import NAME, Config
from interrupted_resume.continuing.reader import Reader
from interrupted_resume.ledger import Ledger, LedgerFile
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.decision import after_veto, decide
from interrupted_resume.rules.verdict import Verdict, Why
from interrupted_resume.wording import words

RECENT_MS = 24 * 3_600_000  # or the prompt window, if that is longer


class Mode(msgspec.Struct, frozen=True):
    """Whether the plugin as a whole sends anything, and if not, why."""

    state: Literal["running", "dry-run", "off", "standing-down"]
    reason: str | Text = ""
    rival: str | None = None
    off_because: Literal["config", "profile", "ledger"] | None = None

    @property
    def text(self) -> Text:
        return words(f"mode.{self.state}", reason=self.reason)


class Judged(msgspec.Struct, frozen=True):
    case: Case
    verdict: Verdict

    @property
    def id(self) -> str:
        return self.case.session.id


class Scanner:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._reader = Reader(recovery)
        self.folder: Path = recovery.home / NAME
        self.log_path = self.folder / "resume.log"
        self.logs: dict[Language, Path] = {"en": self.log_path, "zh": self.folder / "resume.zh.log"}
        self.ledger = LedgerFile(self.folder)
        self.booted_at = 0  # set by the scheduler, inside dsh
        # Sends that failed, by session and turn. Each verdict replaces the usual one until its `due_at`.
        self.failures: dict[tuple[str, int], Verdict] = {}

    @property
    def _config(self) -> Config:
        return self._recovery.config(Config)

    async def mode(self) -> Mode:
        off = await self._recovery.check_off()
        if off and not off.rival:
            return Mode("off", words("because.config"), off_because="config")
        if self._recovery.in_dsh and not await self._recovery.host.ready():
            return Mode("off", words("because.profile", profile=self._recovery.host.profile), off_because="profile")
        if off:
            return Mode("standing-down", words("because.rival", rival=off.rival), off.rival)
        try:
            await anyio.to_thread.run_sync(self.ledger.read)
        except RecoveryError as error:
            return Mode("off", error.text, off_because="ledger")
        if self._config.dry_run:
            return Mode("dry-run", words("because.dry-run"))
        return Mode("running")

    async def judge_recent(self, mode: Mode) -> list[Judged]:
        """Every recent session with its verdict, the most recently active first."""
        return await self._judge(await self._cases(lambda recent: recent), mode)

    async def judge(self, session_id: str, mode: Mode, *, for_program: bool = False) -> Judged:
        return (await self._judge([await self.case(session_id, for_program=for_program)], mode))[0]

    async def case(self, session_id: str, *, for_program: bool = False) -> Case:
        """The facts about one session, however old. Raises `RecoveryError` with code `not-found`."""
        return (await self._cases(lambda _: [self._recovery.sessions.get(session_id)], for_program))[0]

    def recent(self) -> list[Session]:
        return self._reader.recent(self._recovery.now() - max(RECENT_MS, self._config.prompt_window_ms))

    def verdict(self, case: Case, ledger: Ledger) -> Verdict:
        """This plugin's own verdict. The other plugins have not yet been asked for a veto."""
        now = self._recovery.now()
        verdict = decide(case, ledger, self._config, now, self.booted_at)
        failure = self.failures.get((case.session.id, case.turn))
        still_holds = failure and (failure.due_at is None or now < failure.due_at)
        return failure if failure and still_holds and verdict.decision != "skip" else verdict

    def intent(self, case: Case, *, automatic: bool) -> Intent:
        language = self._recovery.language(case.prompt.text if case.prompt else "")
        return Intent("continue", case.session, automatic=automatic, language=language)

    async def _cases(self, choose: Callable[[list[Session]], list[Session]], for_program: bool = False) -> list[Case]:
        # Ask dsh both before and after the listing. Otherwise a subagent that ends meanwhile would look dead.
        before = await self._loaded()
        recent = await anyio.to_thread.run_sync(self.recent)
        wanted = await anyio.to_thread.run_sync(choose, recent)
        loaded = before | await self._loaded()
        return await anyio.to_thread.run_sync(self._reader.cases, wanted, recent, loaded, for_program)

    async def _loaded(self) -> dict[str, bool]:
        return await self._recovery.host.loaded() if self._recovery.in_dsh else {}

    async def _judge(self, cases: Sequence[Case], mode: Mode) -> list[Judged]:
        # A dry run shows the verdicts. But a program acts on its verdict, so for a program a dry run is off.
        is_on = mode.state == "running" or (mode.state == "dry-run" and not any(case.for_program for case in cases))
        ledger = await anyio.to_thread.run_sync(self.ledger.read) if is_on else Ledger()
        verdicts = [self.verdict(case, ledger) for case in cases]

        async def ask_others(index: int) -> None:
            veto = await self._recovery.veto(self.intent(cases[index], automatic=True))
            verdicts[index] = after_veto(verdicts[index], veto, self._recovery.now())

        async with anyio.create_task_group() as group:
            for index, verdict in enumerate(verdicts):
                if verdict.decision == "skip" or verdict.code == Why.UNSAVED:
                    continue
                if is_on:
                    group.start_soon(ask_others, index)
                else:
                    verdicts[index] = Verdict("skip", Why.OFF, mode.text)
        return list(map(Judged, cases, verdicts))
