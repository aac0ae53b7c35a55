"""Picks, from all that the user said, the requests that a fresh session should carry on with. No IO."""

import re

from checkpoint_resume.handover.summary import requests_in
from checkpoint_resume.logs.messages import Request

_GO_AHEAD = (
    "please|ok(?:ay)?|yes|yep|sure|continue|proceed|resume|go (?:on|ahead)|carry on|keep going|do it|try again|retry"
)
_PLEASANTRY = (
    r"thanks?(?: you)?(?: a lot| (?:so|very) much)?|thx|cheers|great|perfect|nice|cool|(?:looks? )?good(?: job| night)?"
    r"|lgtm|that(?:['’]?s| is|['’]ll be) (?:all|it|enough)|(?:we(?:['’]re| are) )?done|for (?:today|now)|(?:good)?bye"
    r"|see you(?: tomorrow| later)?|hi|hello|hey"
)
_CHINESE = (
    "你好|请|继续|接着|好的?|是的?|可以|重试|吧|了|谢谢你?|多谢|辛苦|不错|很好"
    "|今天|先|就?到这[里儿]?|就?这样|再见|明天见"
)
_SMALL_TALK = re.compile(rf"\b(?:{_GO_AHEAD}|{_PLEASANTRY})\b|{_CHINESE}|\W", re.IGNORECASE)
# Plugins that continue a session in the user's name start their message with one of these.
_AUTOMATIC = ("[自动续跑", "[Auto-resume", "【自动恢复】")


def says_something(text: str) -> bool:
    end = 0
    while found := _SMALL_TALK.match(text, end):
        end = found.end()
    return end < len(text) and not text.startswith(_AUTOMATIC)


def tasks_in(request: Request) -> list[str]:
    """The request if it says something or, for a summary, those that it passed on.

    Words cannot tell a question from a task, or a follow-up from a new task, so none takes the place of the first.
    """
    return list(filter(says_something, requests_in(request.text) if request.is_summary else [request.text]))
