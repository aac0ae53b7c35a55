"""Where each step of a turn stands on the timeline. Only a step that ran a tool which can write has a mark."""

from msgspec import Struct

from recover_context.engine.store.database import Database


class StepMark(Struct, frozen=True):
    step: int  # 0 stands for the start of the turn; a turn without it was stored whole
    started: int  # the last changeset before the step's first call
    tests_passed: bool | None  # None if it ran no tests
    tested: int | None  # the last changeset that its tests saw, if that was recorded


class StepMarks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of_turn(self, session: str, turn: int) -> list[StepMark]:
        """In order. Empty for a turn that was stored whole."""
        rows = self._db.run(
            "SELECT step, started, tests_passed, value FROM step_marks LEFT JOIN meta ON key = ? || step"
            " WHERE session = ? AND turn = ? ORDER BY step",
            *(_tested(session, turn), session, turn),
        ).fetchall()
        marks = [StepMark(n, started, None if passed is None else bool(passed), at) for n, started, passed, at in rows]
        return marks if marks and marks[0].step == 0 else []

    def start(self, session: str, turn: int, step: int, started: int) -> None:
        """A step that has a mark keeps the earlier of the two places. No step starts before the one before it."""
        earlier = "SELECT max(started) FROM step_marks WHERE session = ? AND turn = ? AND step < ?"
        started = max(started, self._db.value(earlier, session, turn, step) or 0)
        self._db.run(
            "INSERT INTO step_marks VALUES (?1, ?2, ?3, ?4, NULL)"
            " ON CONFLICT (session, turn, step) DO UPDATE SET started = ?4 WHERE ?4 < started",
            *(session, turn, step, started),
        )

    def tests_ran(self, session: str, turn: int, step: int, passed: bool, place: int) -> None:
        """One failure makes the step count as failed. `place` is the last changeset that the tests saw."""
        self._db.set_meta(f"{_tested(session, turn)}{step}", place)
        self._db.run(
            "UPDATE step_marks SET tests_passed = min(?, coalesce(tests_passed, 1))"
            " WHERE session = ? AND turn = ? AND step = ?",
            *(passed, session, turn, step),
        )

    def script_ran(self, session: str, turn: int, step: int) -> None:
        self._db.run("INSERT OR IGNORE INTO scripts VALUES (?, ?, ?)", session, turn, step)

    def scripts(self, first_turn: int) -> list[tuple[str, int, int]]:
        """The session, turn and step of each command whose writes are not all known."""
        return self._db.run("SELECT session, turn, step FROM scripts WHERE turn >= ?", first_turn).fetchall()

    def evict(self) -> None:
        """Drop the marks of the turns that are gone."""
        for table in ("step_marks", "scripts"):
            self._db.run(f"DELETE FROM {table} WHERE (session, turn) NOT IN (SELECT session, turn FROM turns)")
        kept = "SELECT 'tested ' || session || ' ' || turn || '.' || step FROM step_marks"
        self._db.run(f"DELETE FROM meta WHERE key GLOB 'tested *' AND key NOT IN ({kept})")


def _tested(session: str, turn: int) -> str:
    """The start of a key in `meta`. The step's number follows."""
    return f"tested {session} {turn}."
