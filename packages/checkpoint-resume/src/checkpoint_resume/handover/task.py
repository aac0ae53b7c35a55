"""Picks, from all that the user said, the requests that a fresh session should carry on with. No IO."""

import re
from collections.abc import Iterable

from checkpoint_resume.handover.summary import requests_in
from checkpoint_resume.logs.messages import Request
from checkpoint_resume.logs.work import Work

_GO_AHEAD = (
    "please|ok(?:ay)?|yes|yep|sure|continue|proceed|resume|go (?:on|ahead)|carry on|keep going|do it|try again|retry"
)
_PLEASANTRY = (
    r"thanks?(?: you)?(?: a lot| (?:so|very) much)?|thx|cheers|great|perfect|nice|cool|(?:looks? )?good(?: job| night)?"
    r"|lgtm|that(?:['’]?s| is|['’]ll be) (?:all|it|enough)|(?:we(?:['’]re| are) )?done|for (?:today|now)|(?:good)?bye"
    r"|see you(?: tomorrow| later)?"
)
_CHINESE = (
    "请|继续|接着|好的?|是的?|可以|重试|吧|了|谢谢你?|多谢|辛苦|不错|很好|今天|先|就?到这[里儿]?|就?这样|再见|明天见"
)
_SMALL_TALK = re.compile(rf"\b(?:{_GO_AHEAD}|{_PLEASANTRY})\b|{_CHINESE}|\W", re.IGNORECASE)
# A greeting, or a question that asks for an explanation. "Can you add tax?" asks for work.
_TALK = re.compile(
    r"\s*(?:(?:hi|hello|hey|你好)\W*$|(?:what|why|how|where|which|who|explain)\b|.{0,30}(?:什么|怎么|哪[里个些]|解释))",
    re.IGNORECASE,
)
# Plugins that continue a session in the user's name start their message with one of these.
_AUTOMATIC = ("[自动续跑", "[Auto-resume", "【自动恢复】")


def says_something(text: str) -> bool:
    return not text.startswith(_AUTOMATIC) and bool(_SMALL_TALK.sub("", text))


def choose_task(requests: Iterable[Request], work: Work) -> list[Request]:
    """The request that began the work, and then those that added to it. `requests` come newest first.

    Words cannot tell a follow-up from a new task, so a later request never takes the place of the first.
    """
    said = [
        request._replace(text=text)
        for request in reversed(list(requests))
        for text in (requests_in(request.text) if request.is_summary else [request.text])
        if says_something(text)
    ]
    # A question or a goodbye after the work is passed over, whatever its words, unless it never got its answer.
    kept = [each for each in said if each.at < work.last_worked_at or each.is_summary or not each.answered]
    if not kept:
        return said[-1:]
    began = next((each for each in reversed(kept) if each.at < work.first_worked_at), None)
    return [each for each in kept if each in (began, kept[-1]) or each.is_summary or not _TALK.match(each.text)]
