"""Whether a session's goal was driving its turns.

dsh keeps that in memory only. A restart, an error, the output limit or Stop *disarms* a goal, which stays `active`.
"""

from collections.abc import Iterable
from typing import Any, Literal

EVENTS = ("goal/change", "user/message", "turn/start", "turn/end", "session/end-seed")
# `armed`: it was so during the last turn. `reopened`: likewise, and dsh has loaded the session again since.
GoalState = Literal["armed", "reopened"] | None


def goal_state(events: Iterable[tuple[str, dict[str, Any]]], *, last_turn_only: bool) -> GoalState:
    """From `EVENTS`, newest first."""
    state: GoalState = "armed"
    is_last_turn = True
    for event in events:
        match event:
            case ("goal/change", {"operation": "create" | "resume"}) | ("user/message", {"source": {"kind": "goal"}}):
                return state
            case "goal/change", {"operation": operation} if operation != "edit":
                return None
            case "turn/end", {"reason": {"reason": {"kind": "user"}}}:
                return None
            case "turn/end", {"reason": {"kind": kind}} if kind != "completed" and not is_last_turn:
                return None
            case "session/end-seed", data:
                if data.get("inherited") or not is_last_turn:
                    return None
                state = "reopened"
            case "turn/start", _:
                if last_turn_only:
                    return None
                is_last_turn = False
    return None
