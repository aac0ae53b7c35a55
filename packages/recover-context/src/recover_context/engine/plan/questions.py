"""Where the evidence runs out, a person is asked. Nothing is written until each question has its answer.

A question is about one command's change to a path, not about the path. So once that change is known to be the user's,
the agent's other changes to the same file still go back.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.changes import Change, Changeset, PathHistory, Via, Whose, by_author, not_reversed
from recover_context.engine.model.files import Kind, display, is_folder, is_named, tidy
from recover_context.engine.model.plans import Draft, Question
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Choices, Selection
from recover_context.engine.plan.origins import Origins
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.ticks import Tick
from recover_context.engine.plan.verdicts import Verdict

Answers = dict[tuple[int, bytes], Whose]  # by changeset and path


class Doubt(Struct, frozen=True):
    changeset: Changeset
    change: Change
    verdict: Verdict  # on the path, if the change is the agent's
    only_copy: bool

    @property
    def key(self) -> tuple[int, bytes]:
        return self.changeset.id, self.change.path


def doubts(
    histories: Mapping[bytes, PathHistory],
    verdicts: Mapping[bytes, Verdict],
    selection: Selection,
    present: Present,
    origins: Origins,
) -> list[Doubt]:
    """`verdicts` take every unsure change for the agent's. A change is in doubt only if the answer matters."""
    own = {path: ours for path, history in histories.items() if (ours := _by_commands(history, selection))}
    names = set(map(tidy, selection.only))
    destructive = _destructive_calls(own, verdicts, present)
    sources = {source for history in own.values() for _, change in history for source in change.sources}
    lost = origins.lost(sources, verdicts)
    found = []
    for path, history in own.items():
        if names and path not in verdicts and not is_named(path, names):
            continue
        for changeset, change in history:
            if change.whose in (Whose.SAID_AGENT, Whose.SAID_USER):
                continue
            is_new = not (change.before or change.origins or change.is_marker or is_folder(change.after))
            beside_a_loss = is_new and _question_id(changeset) in destructive
            only_copy = change.older or beside_a_loss or not lost.isdisjoint(change.sources)
            is_unsure = change.whose is Whose.UNSURE and not selection.everything
            if (only_copy or is_unsure) and (verdict := _at_stake(histories[path], changeset, verdicts, present)):
                found.append(Doubt(changeset, change, verdict, only_copy))
    return found


def _by_commands(history: PathHistory, selection: Selection) -> PathHistory:
    """An edit tool's change counts too, if it was seen too late to be sure."""
    taken = (each for each in not_reversed(history) if selection.takes_back(each[0]))
    return [each for each in taken if each[0].author.via == Via.SHELL or each[1].whose is Whose.UNSURE]


def _at_stake(
    history: PathHistory, doubted: Changeset, verdicts: Mapping[bytes, Verdict], present: Present
) -> Verdict | None:
    path = history[0][1].path
    if present.is_output(path):
        return None
    if verdict := verdicts.get(path):
        return verdict if verdict.group in ("change", "conflict") else None
    # The path is as it was at first. But a later call may have destroyed what the user saved during this one.
    if history[-1][0].id == doubted.id or history[-1][0].author.kind != "agent":
        return None
    return Verdict("conflict", Change(path, present.get(path), present.get(path)), doubted.author, own=True)


def _destructive_calls(
    own: Mapping[bytes, PathHistory], verdicts: Mapping[bytes, Verdict], present: Present
) -> set[str]:
    """The calls that destroyed something which cannot come back, and did not just move it."""
    gone = [path for path in own if path in verdicts and verdicts[path].group == "not-restorable"]
    moved = {origin for history in own.values() for _, change in history for origin in change.origins} if gone else ()
    return {
        _question_id(changeset)
        for path in gone
        if not (path in moved or present.is_output(path))
        for changeset, change in own[path]
        if _is_a_loss(change, present)
    }


def _is_a_loss(change: Change, present: Present) -> bool:
    """A database that a server is writing changes during every call, and none of them has destroyed it."""
    old = change.before
    if old is None or change.is_marker:
        return old is not None and old.kind is Kind.OUTSIDE
    is_live = old.kind is Kind.BEING_WRITTEN and change.after is not None
    return (old.opaque and not is_live) or bool(old.digest and present.left_out(old.digest))


def answers_to(asked: Iterable[Doubt], choices: Choices, ticks: Mapping[bytes, Tick]) -> tuple[Answers, set[bytes]]:
    """The answers that `choices` give, and the rows whose tick was one. The most specific choice counts."""
    given = {(each.question, each.path and tidy(each.path)): each.whose == "agent" for each in choices.answers}
    answers, spent = Answers(), set[bytes]()
    for doubt in asked:
        question, row = _question_id(doubt.changeset), doubt.verdict.row
        is_agents = given.get((question, display(row)), given.get((question, None)))
        if is_agents is None and row in ticks:
            if ticks[row] == "leave":
                continue
            is_agents = ticks[row] == "include"
            spent.add(row)
        elif is_agents is None and choices.on_conflict != "refuse":
            is_agents = choices.on_conflict == "overwrite"
        if is_agents is not None:
            answers[doubt.key] = Whose.SAID_AGENT if is_agents else Whose.SAID_USER
        if is_agents is False and doubt.change.origins:  # a rename is the user's at both ends
            gone = (each for each in doubt.changeset.changes if each.path in doubt.change.origins and not each.after)
            answers |= {(doubt.changeset.id, each.path): Whose.SAID_USER for each in gone}
    return answers, spent


def answered(changesets: Sequence[Changeset], answers: Answers) -> list[Changeset]:
    """The timeline as it will read once `answers` are stored."""
    return [part for each in changesets for part in by_author(each.with_answers(answers))]


def held_open(verdicts: Mapping[bytes, Verdict], still_open: Iterable[Doubt]) -> dict[bytes, Verdict]:
    """`verdicts`, with a conflict for each row that waits for an answer."""
    waiting = {each.verdict.move.path: each.verdict for each in still_open}
    rows = {each.row for each in waiting.values()}
    return {
        path: replace(each, group="conflict", reason=Reason.UNSURE, if_kept=None) if each.row in rows else each
        for path, each in (waiting | dict(verdicts)).items()
    }


def added_to(draft: Draft, still_open: Iterable[Doubt]) -> Draft:
    """One question for each command, oldest first. The diff on offer for a path is that of the changes in doubt."""
    rows = {item.path for item in draft.plan.conflicts}
    by_call: dict[str, list[Doubt]] = {}
    offers: dict[bytes, Change] = {}
    for doubt in sorted(still_open, key=lambda each: each.key):
        if display(doubt.verdict.row) in rows:
            by_call.setdefault(_question_id(doubt.changeset), []).append(doubt)
            path = doubt.change.path
            offers[path] = Change(
                path, doubt.change.after, offers[path].after if path in offers else doubt.change.before
            )
    asked = [
        Question(
            id=name,
            turn=found[0].changeset.author.turn,
            seconds=max(each.changeset.author.seconds for each in found) or None,
            paths=sorted({display(each.verdict.row) for each in found}),
            only_copies=sorted({display(each.verdict.row) for each in found if each.only_copy}),
        )
        for name, found in by_call.items()
    ]
    offered = [offers.get(each.path, each) for each in draft.offers]
    return replace(draft, plan=replace(draft.plan, questions=asked), offers=offered)


def _question_id(changeset: Changeset) -> str:
    return changeset.author.call or str(changeset.id)
