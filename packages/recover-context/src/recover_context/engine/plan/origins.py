"""A file whose origin does not come back stays, since it may be all that is left of it. Capture records the origins."""

from collections.abc import Collection, Mapping
from itertools import groupby

from recover_context.engine.model.changes import PathHistory, Whose, not_reversed
from recover_context.engine.model.files import hides_children, is_folder, parents
from recover_context.engine.model.reasons import Reason
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict


class Origins:
    def __init__(self, histories: Mapping[bytes, PathHistory], present: Present) -> None:
        self._histories, self._present = histories, present
        self._of: dict[bytes, frozenset[bytes]] = {}  # through any number of renames
        self._older: set[bytes] = set()  # these came from a place that nobody knows
        noted = (each for each in histories.values() if any(c.origins or c.sources or c.older for _, c in each))
        in_order = sorted((each for history in noted for each in not_reversed(history)), key=lambda each: each[0].id)
        for _, together in groupby(in_order, lambda each: each[0].id):
            found = {}
            for _, change in together:
                is_cleared = change.whose is Whose.SAID_AGENT  # a person was told that it may be the only copy
                direct = change.origins if is_cleared else change.origins + change.sources
                inherited = (self._of.get(each, ()) for each in (change.path, *direct))
                found[change.path] = frozenset(direct).union(*inherited) if change.after else frozenset()
                if change.older and not is_cleared:
                    self._older.add(change.path)
            self._of |= found

    def with_later_names(self, paths: set[bytes]) -> set[bytes]:
        return paths | {path for path, origins in self._of.items() if not origins.isdisjoint(paths)}

    def only_copies(self, verdicts: Mapping[bytes, Verdict]) -> list[Verdict]:
        """The changes among `verdicts` that would destroy a file whose origin stays lost."""
        stuck = [each for each in verdicts.values() if _stays_lost(each)]
        lost = self.lost({origin for origins in self._of.values() for origin in origins}, verdicts)
        contents = {goal.digest for each in stuck if (goal := each.move.after) and goal.size and goal.digest}
        return [
            each
            for path, each in (verdicts.items() if lost or contents else ())
            if each.group == "change"
            and (now := each.move.before)
            and (
                not lost.isdisjoint(self._of.get(path, frozenset()) - {path})
                or (not each.move.after and now.digest in contents)
            )
        ]

    def lost(self, origins: Collection[bytes], verdicts: Mapping[bytes, Verdict]) -> set[bytes]:
        """Those of `origins`, which may be folders, that will not be there as they were."""
        stuck = {path: each for path, each in verdicts.items() if _stays_lost(each)} if origins else {}
        affected = {folder for path, each in stuck.items() if each.move.after for folder in parents(path)}
        unseen = {path for path, each in stuck.items() if hides_children(each.move.after)}

        def is_lost(origin: bytes) -> bool:
            if origin in stuck or origin in affected or not unseen.isdisjoint(parents(origin)):
                return True
            if origin in verdicts and verdicts[origin].group in ("change", "conflict"):
                return False
            history = self._histories.get(origin)
            is_passing = history and history[0][1].before is None and origin not in self._older
            return not (is_passing or self._present.exists(origin))

        return set(filter(is_lost, origins))


def _stays_lost(verdict: Verdict) -> bool:
    now, goal = verdict.move.before, verdict.move.after
    if verdict.group == "not-restorable" and not (now or goal):  # a marker
        return verdict.author is not None
    is_left = verdict.group in ("kept", "not-restorable") and goal is not None and not is_folder(goal)
    return is_left and (verdict.own or (now is None and verdict.reason is not Reason.SAVED_MIDWAY))
