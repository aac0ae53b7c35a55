"""What the routes tell the browser. The status keeps every field of dsh-interrupted-resume's status route."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from dsh_recovery_core import Recovery, RecoveryError
from interrupted_resume.config import Config
from interrupted_resume.continuing.scanner import Judged, Mode, Scanner
from interrupted_resume.continuing.scheduler import Scheduler
from interrupted_resume.continuing.sender import Sender
from interrupted_resume.ledger import Ledger
from interrupted_resume.rules import attempts
from interrupted_resume.rules.case import Case
from interrupted_resume.rules.decision import obstacle
from interrupted_resume.rules.endings import AWAITS_BACKGROUND, Ending
from interrupted_resume.rules.times import duration
from interrupted_resume.rules.verdict import Why
from interrupted_resume.surfaces.banner import banner, outlook

SHOWN = 20  # ledger entries, and log lines
_LOG_TAIL_BYTES = 64 << 10
_LOG_LINE = re.compile(r"\[(?P<time>.*?)\] (?P<text>.*)")
_NEAR_CAP = 0.8


async def status(recovery: Recovery) -> dict[str, object]:
    scanner, config = recovery.instance(Scanner), recovery.config(Config)
    mode = await scanner.mode()
    found = await scanner.judge_recent(mode)
    ledger = await anyio.to_thread.run_sync(_ledger, scanner)
    lines = await anyio.to_thread.run_sync(_last_lines, scanner.logs[recovery.reader_language or "en"])
    newest = sorted(ledger.sessions.items(), key=lambda item: -item[1].at)[:SHOWN]
    return {
        "ok": True,
        "state": mode.state,
        "reason": mode.reason,
        "rival": mode.rival,
        "offBecause": mode.off_because,
        "config": {
            "enabled": config.enabled,
            "dryRun": config.dry_run,
            "promptWindowMs": config.prompt_window_ms,
            "startupDelayMs": config.startup_delay_ms,
            "attemptResetMs": config.attempt_reset_ms,
            "quietMs": config.quiet_ms,
            "maxAttemptsPerSession": config.max_attempts_per_session,
        },
        "continuesAfterErrors": config.continue_after_errors,
        "figures": {"window": duration(config.prompt_window_ms), "quiet": duration(config.quiet_ms)},
        "stateDir": str(scanner.folder),
        "hasLog": await anyio.to_thread.run_sync(scanner.log_path.exists),
        "ledgerCount": len(ledger.sessions),
        "ledger": [{"sessionId": id, "attempts": e.attempts, "lastTurn": e.last_turn, "at": e.at} for id, e in newest],
        "recentLog": await anyio.to_thread.run_sync(_last_lines, scanner.log_path),
        "log": [found.groupdict() for found in map(_LOG_LINE.fullmatch, lines) if found],
        "stats": {
            "current": {"scans": recovery.instance(Scheduler).scans, "resumed": recovery.instance(Sender).sent},
            "recent": ledger.waits[-10:],
            "summary": _summary(sorted(wait.ms for wait in ledger.waits)),
            "quota": _quota(ledger, config, recovery.now()),
        },
        "decisions": [_decision(recovery, each, mode) for each in found],
    }


async def verdict(recovery: Recovery, session_id: str) -> dict[str, object]:
    scanner = recovery.instance(Scanner)
    mode = await scanner.mode()
    return {"state": mode.state, **_decision(recovery, await scanner.judge(session_id, mode), mode)}


def _decision(recovery: Recovery, found: Judged, mode: Mode) -> dict[str, object]:
    case, verdict = found.case, found.verdict
    is_coming = mode.state == "running" and verdict.decision != "skip" and verdict.code != Why.UNSAVED
    can_continue = mode.state == "running" and obstacle(case) is None
    due_at = max(verdict.due_at or 0, recovery.instance(Scheduler).next_scan_at)
    return {
        "sessionId": found.id,
        "turn": case.turn,
        "decision": verdict.decision,
        "reason": verdict.reason,
        "code": verdict.code,
        "detail": verdict.detail,
        "values": verdict.values,
        "ending": case.ending,
        "failed": case.failure and ("passing" if case.ending == Ending.PASSING_ERROR else "lasting"),
        "claimedAs": case.claim and case.claim.action,
        "cut": _what_was_cut(case),
        "handled": case.claim is not None and verdict.code in (Why.SKIPPED, Why.CLAIMED),
        "canContinue": can_continue,
        # Relative, because the browser's clock may differ from ours.
        "dueInMs": max(0, due_at - recovery.now()) if is_coming else None,
        "outlook": outlook(found, is_coming),
        "banner": banner(found, is_coming=is_coming, can_continue=can_continue),
    }


def _what_was_cut(case: Case) -> str | None:
    if case.running or case.unsaved or case.held or case.session.is_subagent:
        return None
    if case.session.is_cut or case.ending in (Ending.GOAL, Ending.DAMAGED):
        return "turn"
    return "background" if case.ending in AWAITS_BACKGROUND and (case.subagents or case.jobs) else None


def _ledger(scanner: Scanner) -> Ledger:
    try:
        return scanner.ledger.read()
    except RecoveryError:
        return Ledger()  # the status's `reason` already says why the ledger cannot be read


def _last_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            return [line.decode(errors="replace") for line in file.read().splitlines() if line.strip()][-SHOWN:]
    except OSError:
        return []


def _summary(ascending: Sequence[int]) -> dict[str, int]:
    values = ascending or [0]
    return {
        "count": len(ascending),
        "avgMs": round(sum(values) / len(values)),
        "medianMs": values[len(values) // 2],
        "p90Ms": values[math.ceil(0.9 * len(values)) - 1],
        "minMs": values[0],
        "maxMs": values[-1],
    }


def _quota(ledger: Ledger, config: Config, now: int) -> dict[str, object]:
    cap = config.max_attempts_per_session
    counts = ((attempts.used(entry, config, now), session_id) for session_id, entry in ledger.sessions.items())
    used = sorted((each for each in counts if each[0]), reverse=True)
    most = used[0][0] if used else 0
    return {
        "cap": cap,
        "resetMs": config.attempt_reset_ms,
        "maxUsed": most,
        "maxPercent": round(100 * most / cap) if cap else 100,
        "exhausted": sum(count >= cap for count, _ in used),
        "nearCap": sum(_NEAR_CAP * cap <= count < cap for count, _ in used),
        "top": [{"sessionId": session_id, "attempts": count} for count, session_id in used[:5]],
    }
