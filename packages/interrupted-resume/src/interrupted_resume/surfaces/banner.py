"""What the banner above a session's composer says and offers. `ui/banner.js` only lays it out."""

from dsh_recovery_core import Text
from interrupted_resume.continuing.scanner import Judged
from interrupted_resume.rules.endings import AWAITS_BACKGROUND, TABLE, Ending
from interrupted_resume.rules.verdict import Why
from interrupted_resume.wording import words

_HELD_UP = (Why.OUTAGE, Why.VETOED, Why.REFUSED)
_EXPECTED = (Ending.STOPPED, Ending.FORKED)  # the user's own doing, so no warning
_ADVISED = (Why.ERROR, Why.EMPTY, Why.OUTPUT_LIMIT, Why.OVERFLOW)  # the headline has said it already


def banner(found: Judged, *, is_coming: bool, can_continue: bool) -> dict[str, object] | None:
    case, verdict = found.case, found.verdict
    is_background = bool(case.subagents or case.jobs) and case.ending in AWAITS_BACKGROUND
    is_live = case.running or case.unsaved or case.held or case.session.is_subagent
    is_calm = case.ending in _EXPECTED
    if is_live or (case.ending == Ending.COMPLETED and not is_background) or (is_calm and not can_continue):
        return None
    is_handed_over = case.claim is not None and case.claim.action == "hand-over"
    headline = words("ending.background" if is_background else f"ending.{case.ending}", turn=case.turn)
    return {
        "headline": words("banner.handedOver") if is_handed_over else headline,
        "isCalm": is_calm,
        "countsDown": is_coming and verdict.code != Why.OUTAGE,  # nobody knows how long an outage lasts
        "explanation": words("banner.handedOverMore") if is_handed_over else _explanation(found, is_coming),
        "command": f"repair {found.id}" if case.damage and case.damage.is_at_end else None,
        "actions": [
            {"name": name, "label": words(f"action.{name}")}
            for name in _actions(found, is_coming, can_continue, is_handed_over)
        ],
    }


def outlook(found: Judged, is_coming: bool) -> Text:
    """What will happen to the session, as a sentence."""
    verdict, claim = found.verdict, found.case.claim
    is_worded = verdict.code == Why.CLAIMED and claim is not None and f"claimed.{claim.action}" in words
    why = words(f"claimed.{claim.action}") if claim and is_worded else verdict.reason
    if verdict.decision == "skip":
        return words("outlook.willNot", why=why)
    if not is_coming:
        return words("outlook.dryRun")
    return words("outlook.heldUp", why=why) if verdict.code in _HELD_UP else words("outlook.coming")


def _explanation(found: Judged, is_coming: bool) -> Text | None:
    case, code = found.case, found.verdict.code
    if case.damage:
        return words("advice.damaged-end" if case.damage.is_at_end else "advice.damaged-middle")
    if case.ending in _EXPECTED or (is_coming and code not in _HELD_UP):
        return None
    is_advised = found.verdict.decision == "skip" and code in _ADVISED
    return words(f"advice.{case.ending}") if is_advised else outlook(found, is_coming)


def _actions(found: Judged, is_coming: bool, can_continue: bool, is_handed_over: bool) -> list[str]:
    row, code = TABLE[found.case.ending], found.verdict.code
    if row.by_hand == "hand-over":
        return [] if is_handed_over else ["hand-over"]
    if not can_continue:
        return []
    if is_handed_over:
        return ["continue-here"]
    awaits_setting = row.by_itself == "if-asked" and found.verdict.decision == "skip" and code == row.why
    first = ["skip"] if is_coming else ["always"] if awaits_setting else []
    return [*first, "continue-anyway" if code == Why.VETOED else "continue"]
