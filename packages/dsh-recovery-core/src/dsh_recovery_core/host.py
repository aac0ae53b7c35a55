"""What a plugin can ask of the running dsh."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from dsh_recovery_core.permissions import Permission, PlanMode, Preset, choose_plan_mode, choose_preset

T = TypeVar("T")
Delivery = Literal["sent", "woken", "already-there", "moved-on"]


class Host:
    """The running dsh. A failed call raises `RecoveryError` with dsh's own code, such as `session/writer-held`.

    The methods that send a message take a `key` and most take a `source`. The message's id is derived from both, so
    repeating a call adds no second message, even after a crash. Pass your plugin's name as `source`: dsh logs it as
    the message's kind.
    """

    def __init__(self, request: Callable[[str, object], Awaitable[Any]], profile: str) -> None:
        self._request = request
        self.profile = profile

    # Looking

    async def ready(self) -> bool:
        """Wait until dsh has booted. Returns False in the sdk and headless profiles, which cannot open sessions."""
        return await self._call("ready", bool)

    async def active_plugins(self) -> list[str]:
        """The package names of the plugins that dsh has loaded or is loading."""
        return await self._call("activePlugins", list[str])

    async def loaded(self) -> dict[str, bool]:
        """The sessions and subagents that this dsh has open, and whether each is in a turn."""
        return await self._call("loaded", dict[str, bool])

    async def activity(self, session_id: str) -> list[str]:
        """What a root session has running in this dsh: any of `turn`, `job` and `subagent`.

        Processes that a shell left running count as a `job`, and an external subagent as a `subagent`.
        """
        return await self._call("activity", list[str], sessionId=session_id)

    async def jobs(self, session_id: str) -> list[str]:
        """A label, usually the command, for each running job of a root session and its subagents."""
        return await self._call("jobs", list[str], sessionId=session_id)

    async def limits(self, session_id: str) -> tuple[str, bool]:
        """The session's sandbox mode, and whether plan mode is on. dsh does not hold a plugin's tool to either."""
        permission, _, plan_mode = await self._call(
            "permissions", tuple[Permission, list[Preset], PlanMode], sessionId=session_id
        )
        return permission.sandbox or "read-only", plan_mode.now

    async def reads_images(self, session_id: str) -> bool:
        """Whether dsh would accept a prompt with an image, given the session's model."""
        return await self._call("readsImages", bool, sessionId=session_id)

    async def flush(self, session_id: str) -> None:
        """Bring the session's log on disk up to date, if this dsh has the session open."""
        await self._request("flush", {"sessionId": session_id})

    # Messages

    async def deliver(
        self, session_id: str, text: str, *, source: str, key: str, after_turn: int, resume_goal: bool = False
    ) -> Delivery:
        """Start a turn with `text`, ahead of any queued prompt. With `resume_goal`, an active goal goes on after it.

        Returns one of:
        - `sent`: the message started a turn.
        - `woken`: the message was already in the session's inbox, and has now started a turn.
        - `already-there`: the message is already in the conversation.
        - `moved-on`: nothing was sent. The session is running, is archived or has had a turn since `after_turn`.
        """
        message = _message("recovery", key, source, text)
        reply = await self._request(
            "deliver", {"sessionId": session_id, "message": message, "afterTurn": after_turn, "resumeGoal": resume_goal}
        )
        return msgspec.convert(reply, Delivery)  # type: ignore[no-any-return]

    async def note(self, session_id: str, text: str, *, source: str, key: str) -> None:
        """Leave `text` for the model to read with the next prompt. It starts no turn, and survives restarts."""
        await self._request("note", {"sessionId": session_id, "message": _message("recovery-note", key, source, text)})

    async def ask(
        self,
        session_id: str,
        text: str,
        *,
        key: str,
        attachments: Sequence[dict[str, Any]] = (),
        time_zone: str | None = None,
    ) -> None:
        """Send `text` as a prompt from the user. `attachments` are parts of a logged `Message.content`.

        `time_zone` is the IANA name that the user's browser reports. dsh tells it to the model.
        """
        message = _message("recovery", key, "user", text)
        message["content"] = [*attachments, *(message["content"] if text else ())]  # the order of dsh's composer
        await self._request("ask", {"sessionId": session_id, "message": message, "timeZone": time_zone})

    # New sessions

    async def create_like(self, source_id: str, *, session_id: str, salvaged: dict[str, Any] | None = None) -> str:
        """Create a blank session with the source's settings, and no wider permission.

        It gets the workspace, current folder, agent preset, model, reasoning level, plan mode and pin. An unfinished
        goal comes along paused. Schedules and queued prompts stay with the source.
        Returns `session_id`. If a session with that id has been used or archived, returns a new id instead.
        If the source's log is damaged, pass what `Sessions.salvage` gives.
        """
        choices = await self._choices(source_id, salvaged=salvaged)
        return await self._call(
            "createLike", str, sourceId=source_id, sessionId=session_id, salvaged=salvaged, **choices
        )

    async def fork(self, session_id: str, *, before_seq: int) -> str:
        """Copy a session up to the event `before_seq`, usually a `PastTurn.start_seq`. Call `prepare_fork` next."""
        return await self._call("fork", str, sessionId=session_id, atSeq=before_seq - 1)

    async def prepare_fork(self, fork_id: str, *, source_id: str, title: str) -> None:
        """Drop the queued prompts that a fork inherited, and give it what the user has chosen in the source since.

        That is the workspace, permission, model, reasoning level and plan mode.
        """
        choices = await self._choices(source_id, fork_id)
        await self._request("prepareFork", {"forkId": fork_id, "sourceId": source_id, "title": title, **choices})

    async def rename(self, session_id: str, title: str) -> None:
        await self._request("rename", {"sessionId": session_id, "title": title})

    # Archiving

    async def belongings(self, session_id: str) -> dict[str, Any]:
        """What `archive` discards, as JSON data to keep for `unarchive`.

        The keys are `queue`, `pinned` and `schedules`. Each schedule has an `id` and a `title`. `schedulesElsewhere`
        lists those that the session made or changed for another session, which archiving leaves active.
        """
        return await self._call("belongings", dict[str, Any], sessionId=session_id)

    async def archive(self, session_id: str, *, timeout: float = 30.0) -> None:
        """Archive a session, stop its turn, jobs and subagents, and wait until they have ended.

        If something still runs after `timeout` seconds, raises `RecoveryError` with code `still-running`.
        """
        await self._request("archive", {"sessionId": session_id, "timeoutMs": timeout * 1000})

    async def unarchive(self, session_id: str, belongings: dict[str, Any]) -> None:
        """Unarchive a session and restore its `belongings`. This is safe to repeat, and starts no turn."""
        await self._request("unarchive", {"sessionId": session_id, "belongings": belongings})

    async def _choices(self, source_id: str, fork_id: str | None = None, salvaged: object = None) -> dict[str, object]:
        """The permission preset and plan mode for a session that is made from `source_id`."""
        source, presets, plan_mode = await self._call(
            "permissions",
            tuple[Permission, list[Preset], PlanMode],
            sessionId=source_id,
            forkId=fork_id,
            salvaged=salvaged,
        )
        return {"permission": choose_preset(source, presets), "planMode": choose_plan_mode(plan_mode)}

    async def _call(self, method: str, shape: type[T], **params: object) -> T:
        return msgspec.convert(await self._request(method, params), shape)


def _message(prefix: str, key: str, source: str, text: str) -> dict[str, Any]:
    if source == "plugin":
        raise ValueError("dsh accepts the source kind 'plugin', and then fails every turn of that session")
    return {
        "id": f"{prefix}-{uuid.uuid5(uuid.NAMESPACE_URL, f'{source}:{key}')}",
        "role": "user",
        "source": {"kind": source},
        "content": [{"type": "text", "text": text}],
    }
