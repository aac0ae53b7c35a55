"""This plugin's lines in `dsh-recovery status` and `dsh-recovery doctor`."""

from dsh_recovery_core import Finding, Recovery, RecoveryError
from interrupted_resume.config import NAME, Config
from interrupted_resume.continuing.scanner import Scanner


async def status(recovery: Recovery) -> list[str]:
    scanner = recovery.instance(Scanner)
    mode = await scanner.mode()
    if mode.state == "off":
        return [str(mode.text)]
    waiting = sum(each.verdict.decision != "skip" for each in await scanner.judge_recent(mode))
    return [
        "on" if mode.state == "running" else str(mode.text),
        f"{waiting} session(s) wait to be continued; `dsh-recovery interrupted scan` has the verdicts",
        f"log: {scanner.log_path}",
    ]


def doctor(recovery: Recovery) -> list[Finding]:
    config, ledger = recovery.config(Config), recovery.instance(Scanner).ledger
    if recovery.off and not recovery.off.rival:
        return [Finding("note", f"{NAME} is off.", f"Run `dsh-recovery config set {NAME}.enabled true`.")]
    try:
        is_damaged = ledger.is_damaged()
    except RecoveryError as error:
        return [Finding("problem", f"{NAME} is off: {error.message}.", "Or move that file away: it only holds counts.")]
    findings = [Finding("ok", f"{NAME} can read its ledger.")]
    if is_damaged:
        findings = [Finding("note", f"{ledger.path} is damaged. The next scan sets it aside, and the counts restart.")]
    if config.dry_run:
        findings.append(
            Finding("note", f"{NAME} sends nothing.", f"Run `dsh-recovery config set {NAME}.dry_run false`.")
        )
    return findings
