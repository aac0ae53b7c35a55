"""The planner, from top to bottom."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from recover_context.engine.model.changes import Author, Change, Changeset, PathHistory, Via, Whose, by_path
from recover_context.engine.model.files import is_named, tidy
from recover_context.engine.model.plans import Draft
from recover_context.engine.model.targets import UNEXPLAINED_GIT, Choices, Selection
from recover_context.engine.plan import midway, questions, units
from recover_context.engine.plan.choosing import plan
from recover_context.engine.plan.git_part import GitPart
from recover_context.engine.plan.in_use import hold_back
from recover_context.engine.plan.leftovers import leftovers
from recover_context.engine.plan.lost_git import draft_with_lost_git
from recover_context.engine.plan.origins import Origins
from recover_context.engine.plan.present import Present, PresentGit
from recover_context.engine.plan.repositories import LostRepositories
from recover_context.engine.plan.switching import judge_switch, settled
from recover_context.engine.plan.ticks import ticks_of
from recover_context.engine.plan.verdicts import Verdict, judge


def decide(changesets: Sequence[Changeset], selection: Selection, present: Present, choices: Choices) -> Draft:
    """The plan's id is left for the caller to fill in."""
    if UNEXPLAINED_GIT in map(tidy, choices.include):
        changesets = [_claimed(each, selection) for each in changesets]
    lost = LostRepositories(changesets, selection, present)

    def draft_with(present_git: PresentGit, may_move: bool) -> Draft:
        git_choices = choices if may_move else replace(choices, git=False)
        git = GitPart(lost.without_their_git(), selection, present_git, git_choices)
        return _draft(changesets, selection, present, choices, lost, git)

    if lost.replaces_git_part:
        return draft_with_lost_git(lost, selection, present, draft_with)
    return draft_with(present.git, True)


def _draft(
    changesets: Sequence[Changeset],
    selection: Selection,
    present: Present,
    choices: Choices,
    lost: LostRepositories,
    git: GitPart,
) -> Draft:
    # Judge each path as if every unsure change were the agent's, and see where that has to be asked.
    histories = lost.apart_from(by_path(changesets))
    origins = Origins(histories, present)
    verdicts = _verdicts(histories, selection, present, git, origins, lost)
    doubts = questions.doubts(histories, verdicts, selection, present, origins)
    offers = midway.offers(changesets, selection, present, verdicts.keys() | {each.change.path for each in doubts})
    ticks = ticks_of([*verdicts.values(), *(each.verdict for each in doubts), *offers], choices)
    answers, spent = questions.answers_to(doubts, choices, ticks)

    # Judge again with the answers. A tick that was an answer does not also overwrite a conflict, or untick a change.
    if answers:
        histories = lost.apart_from(by_path(questions.answered(changesets, answers)))
        origins = Origins(histories, present)
        verdicts = _verdicts(histories, selection, present, git, origins, lost)
        ticks = {
            row: "keep" if row in spent else tick
            for row, tick in ticks.items()
            if row not in spent or tick != "include"
        }
    if selection.everything:  # it takes back the user's changes too, but not what they have just called their only copy
        ticks |= {each.verdict.row: "exclude" for each in doubts if answers.get(each.key) is Whose.SAID_USER}
    still_open = [each for each in doubts if each.key not in answers]
    listed = [*questions.held_open(verdicts, still_open).values(), *offers]

    draft = plan(listed, choices, ticks, present, origins, _cache_rows(listed, histories))
    draft = questions.added_to(replace(draft, answers=answers), still_open)
    if selection.switching or selection.undoing:
        draft = replace(draft, settled=settled(histories, verdicts, selection, present))
    return draft if selection.only else git.added_to(draft)  # git's state goes back whole or not at all


def _claimed(changeset: Changeset, selection: Selection) -> Changeset:
    """To claim a change to git for the agent claims the files that came with it."""
    if changeset.author.via != Via.UNEXPLAINED or changeset.git is not None:
        return changeset
    credited = (replace(changeset, author=Author("agent", Via.SHELL, *each)) for each in changeset.author.during)
    return next(filter(selection.takes_back, credited), changeset)


def _verdicts(
    histories: dict[bytes, PathHistory],
    selection: Selection,
    present: Present,
    git: GitPart,
    origins: Origins,
    lost: LostRepositories,
) -> dict[bytes, Verdict]:
    judge_one = judge_switch if selection.switching else judge
    judged = filter(None, (judge_one(path, history, selection, present) for path, history in histories.items()))
    verdicts = {each.move.path: each for each in git.spare_only_copies(judged, origins)}
    verdicts = (
        leftovers(selection, present) | _blind_spots(present) | units.bind(verdicts, histories, selection, present)
    )
    verdicts |= lost.verdicts
    listed = _narrowed(verdicts, selection.only) if selection.only else list(verdicts.values())
    return {each.move.path: each for each in hold_back(listed, selection, present)}


def _blind_spots(present: Present) -> dict[bytes, Verdict]:
    spots = present.blind_spots()
    return {path: Verdict("not-restorable", Change(path, None, None), None, why) for path, why in spots.items()}


def _cache_rows(verdicts: list[Verdict], histories: dict[bytes, PathHistory]) -> set[bytes]:
    """The rows in which nothing but caches has changed."""
    found = {(each.row, change.cache) for each in verdicts for _, change in histories.get(each.move.path, ())}
    return {row for row, cache in found if cache and (row, False) not in found}


def _narrowed(verdicts: dict[bytes, Verdict], only: Iterable[str]) -> list[Verdict]:
    """Naming part of a unit names all of it. What concerns the whole workspace stays listed."""
    names = set(map(tidy, only))
    rows = {each.row for path, each in verdicts.items() if is_named(path, names)}
    return [each for path, each in verdicts.items() if each.row in rows or path == b"."]
