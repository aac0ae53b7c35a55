"""Pure functions from a log's rows, newest first, to facts about the session."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from dsh_recovery_core.sessions import rows as wire
from dsh_recovery_core.sessions.facts import Damage, LastTurn, Message, OpenCall, PastTurn, Tail
from dsh_recovery_core.sessions.rows import Gap, Row

_SPLICE = "agent/inbox/spliced"
_TASKS = ("user", "agent-message")  # newer releases of dsh give the second kind to a subagent's task
# Error codes that are not a tool's real result. dsh writes the first two when it repairs a cut log, and the last
# when a shutdown cancels a question to the user.
_NO_OUTCOME = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED", "ASK_ABORTED")


def last_turn(rows: Iterable[Row]) -> tuple[LastTurn | None, int, bool]:
    """The last turn, the time of the last event, and whether there is damage after that turn's last mark."""
    inherited, time, damaged = False, 0, False
    for row in rows:
        damaged = damaged or isinstance(row, Gap)
        time = time or row.time
        inherited = inherited or ends_inheritance(row)
        if row.type in ("turn/end", "turn/start", "step/start", "step/end"):
            mark = row.read(wire.TurnMark)
            reason = (row.type == "turn/end" and mark.reason) or wire.Reason("interrupted")
            turn = LastTurn(
                number=mark.turn,
                ending=reason.kind,
                cause=reason.reason.kind if reason.reason else None,
                error=reason.error.message if reason.error else None,
                error_code=reason.error.code if reason.error else None,
                is_open=row.type != "turn/end",
                inherited=inherited,
            )
            return turn, time, damaged
    return None, time, damaged


def noting_damage(rows: Iterable[Row], note: Callable[[Damage | None], None]) -> Iterator[Row]:
    """The same rows. Once the last has been taken, `note` is given the damage among them."""
    first, count, after = None, 0, 0
    for row in rows:
        if isinstance(row, Gap):
            first, after = row, count
        else:
            count += 1
        yield row
    note(Damage(offset=first.offset, events_before=count - after, events_after=after) if first else None)


def tail(rows: Iterable[Row]) -> Tail:
    state = _Replay()
    for row in reversed(_since_empty_inbox(rows)):
        _Replay.HANDLERS[row.type](state, row)
    return Tail(
        last_prompt=state.last_prompt,
        inbox=state.inbox.get("next-step", []) + state.inbox.get("next-turn", []),
        unseen=list(state.unseen.values()),
        dropped=state.dropped,
        open_calls=[replace(call, awaiting_approval=call.id in state.asked.values()) for call in state.calls.values()],
        finished_calls=state.finished_calls,
        retried_at=state.retried_at,
    )


def turns(rows: Iterable[Row]) -> list[PastTurn]:
    found = []
    inherited, end_seq, prompt = False, None, None
    for row in rows:
        inherited = inherited or ends_inheritance(row)
        if isinstance(row, Gap):  # what was read since may belong to a later turn, whose start is lost
            end_seq, prompt = None, None
        elif row.type == "turn/end":
            end_seq, prompt = row.seq, None
        elif row.type == "user/message" and (message := row.read(wire.LoggedMessage)).source.kind == "user":
            prompt = message.fact(row.time)  # keep the turn's earliest; later ones were sent while it ran
        elif row.type == "turn/start":
            number = row.read(wire.TurnMark).turn
            found.append(
                PastTurn(
                    number=number,
                    start_seq=row.seq,
                    end_seq=end_seq,
                    started_at=row.time,
                    prompt=prompt,
                    inherited=inherited,
                )
            )
            end_seq, prompt = None, None
    return found[::-1]


def ends_inheritance(row: Row) -> bool:
    return row.type == "session/end-seed" and row.read(wire.SeedEnd).inherited


def _since_empty_inbox(rows: Iterable[Row]) -> list[Row]:
    """The rows that `tail` must replay: back to the turn boundary before a point where the inbox was empty.

    The inbox has two queues. A user's prompt goes to the end of `next-turn`, so if it lands at position 0, that
    queue was empty. The turn that follows then empties `next-step`.
    """
    kept = []
    past_last_start = found_empty = False
    for row in rows:
        if found_empty and row.type in ("turn/start", "turn/end"):
            break
        past_last_start = past_last_start or row.type == "turn/start"
        if past_last_start and row.type == _SPLICE:
            splice = row.read(wire.Splice)
            at_front = splice.target == "next-turn" and splice.start == splice.removed_count == 0
            found_empty = found_empty or (at_front and any(m.source.kind in _TASKS for m in splice.inserted))
        if row.type == "assistant/message":
            kept.append(Row(row.type))  # only its position matters, and it can be large
        elif row.type in _Replay.HANDLERS:
            kept.append(replace(row, data=row.data.copy()))  # a copy does not hold its whole frame in memory
    return kept


class _Replay:
    def __init__(self) -> None:
        self.inbox: dict[str, list[Message]] = {}
        self.last_prompt: Message | None = None
        self.unseen: dict[str, Message] = {}
        self.dropped: list[Message] = []
        self.calls: dict[str, OpenCall] = {}
        self.asked: dict[str, str | None] = {}
        self.retried_at = 0
        self.finished_calls = 0

    def spliced(self, row: Row) -> None:
        splice = row.read(wire.Splice)
        inserted = [message.fact(row.time) for message in splice.inserted]
        queue = self.inbox.setdefault(splice.target, [])
        span = slice(splice.start, splice.start + splice.removed_count)
        removed = [message for message in queue[span] if message.source == "user"]
        queue[span] = inserted
        if splice.outcome is None:
            self.unseen.update({message.id: message for message in removed})
        elif not inserted:
            self.dropped += removed
        for message in inserted:
            self.dropped = [other for other in self.dropped if other.id != message.id]  # moved, not cancelled
            if message.source == "user":
                self.last_prompt = message
            elif message.source == "retry":
                self.retried_at = message.at

    def shown(self, row: Row) -> None:
        self.unseen.pop(row.read(wire.LoggedMessage).id, None)

    def turn_started(self, _: Row) -> None:
        self.finished_calls = 0

    def turn_ended(self, row: Row) -> None:
        """If the user stopped the turn, its calls no longer count as open."""
        ending = row.read(wire.TurnMark).reason
        if ending and ending.reason and ending.reason.kind == "user":
            self.calls = {}

    def answered(self, _: Row) -> None:
        """The model has answered, so whatever an earlier cut left behind has been dealt with."""
        self.calls, self.unseen, self.dropped = {}, {}, []

    def called(self, row: Row) -> None:
        call = row.read(wire.Call)
        self.calls[call.call_id] = OpenCall(id=call.call_id, name=call.name, arguments=call.arguments)

    def returned(self, row: Row) -> None:
        result = row.read(wire.Result)
        call_id = result.message.source.call_id or ""
        if not (result.error and result.error.code in _NO_OUTCOME) and call_id not in self.asked.values():
            self.calls.pop(call_id, None)
            self.finished_calls += 1

    def approval_asked(self, row: Row) -> None:
        approval = row.read(wire.Approval)
        self.asked[approval.id] = approval.call_id

    def approval_decided(self, row: Row) -> None:
        approval = row.read(wire.Approval)
        if approval.outcome != "cancelled":  # a shutdown cancels it, and then nobody has decided
            self.asked.pop(approval.id, None)

    HANDLERS = {  # noqa: RUF012
        _SPLICE: spliced,
        "user/message": shown,
        "turn/start": turn_started,
        "turn/end": turn_ended,
        "assistant/message": answered,
        "tool/call": called,
        "tool/result": returned,
        "approval/asked": approval_asked,
        "approval/decided": approval_decided,
    }
