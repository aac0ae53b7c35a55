"""`/recover`: lists, hands over and dismisses sessions from dsh's composer."""

from functools import partial

from checkpoint_resume.config import words
from checkpoint_resume.errors import Code, off_error
from checkpoint_resume.handover import actions
from checkpoint_resume.handover.listing import Listing, list_sessions
from checkpoint_resume.surfaces.ids import complete_id
from dsh_recovery_core import Command, Language, LiveSession, Recovery, Text, printable

_HINT = "[list | resume [<session>] [force] | dismiss <session>]"


def command(recovery: Recovery) -> Command:
    return Command("recover", words("slash.description"), _HINT, partial(_run, recovery))


async def _run(recovery: Recovery, text: str, caller: LiveSession) -> str | Text:
    if off := await recovery.check_off():
        raise off_error(off)
    action, *rest = text.split() or ["list"]
    match [action.lower(), *rest]:
        case ["list"]:
            language = recovery.reader_language or "en"
            return _describe(await list_sessions(recovery, language=language), language, recovery.now())
        case ["resume"] | ["resume", "force" | "--force"]:
            return await _resume(recovery, caller.root_id, caller, force=bool(rest))
        case ["resume", typed] | ["resume", typed, "force" | "--force"]:
            session_id = await complete_id(recovery, typed, caller.workspace)
            return await _resume(recovery, session_id, caller, force=len(rest) == 2)
        case ["dismiss", typed]:
            session_id = await complete_id(recovery, typed, caller.workspace)
            await actions.dismiss(recovery, session_id)
            return words("dismissedId", id=printable(session_id))
    raise Code.BAD_REQUEST.error(hint=_HINT)


async def _resume(recovery: Recovery, session_id: str, caller: LiveSession, *, force: bool) -> Text:
    new_id, summary = await actions.hand_over(
        recovery, session_id, caller_id=caller.root_id, force=force, language=recovery.reader_language
    )
    return words("handedOverTo", id=new_id, next=words("nextStep"), summary=summary)


def _describe(listing: Listing, language: Language, now: int) -> str:
    lines = [words("slash.heading" if listing.candidates else "empty").say(language)]
    for each in listing.candidates:
        ending = words(f"ending.{each.ending}") if f"ending.{each.ending}" in words else each.ending
        heading = words(
            "slash.session", title=each.title or words("untitled"), ending=ending, time=_ago(now - each.last_timestamp)
        )
        place = words("slash.place", id=each.session_id, folder=each.folder or words("slash.noFolder"))
        lines += [
            "",
            heading.say(language),
            *(f"  {line}" for line in (place.say(language), *each.summary.splitlines())),
        ]
    for held in listing.withheld:
        lines += ["", words("notOffered", id=held.session_id, reason=held.reason).say(language)]
    return "\n".join(map(printable, lines))


def _ago(milliseconds: int) -> Text:
    """Not a time of day, because the browser may be in another time zone."""
    minutes = max(1, milliseconds // 60_000)
    return words("slash.minutesAgo", n=minutes) if minutes < 120 else words("slash.hoursAgo", n=minutes // 60)
