"""A workspace in memory, for testing the planner with no disk."""

from stat import S_IFDIR, S_IFREG

from recover_context.engine import Author, Choices, Entry, Kind, Lineage, Reason, Rewind
from recover_context.engine.model.changes import USER, Change, Changeset
from recover_context.engine.model.files import display, parents, split
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan import decide

FOLDER = Entry(Kind.FOLDER, S_IFDIR | 0o750)
EDIT, SHELL = Author("agent", "edit", "s", 1), Author("agent", "shell", "s", 1)
SUSPECT = Author("uncertain", "concurrent", during=(("s", 1),))
REWIND = Rewind(Lineage("s"), 1)


def file(text, mode=0o644):
    """Here a file's digest is its text. Each character is a line, for merging."""
    return Entry(Kind.FILE, S_IFREG | mode, len(text), 0, text.encode())


def ignored(mtime, text=""):
    return Entry(Kind.IGNORED, S_IFREG | 0o644, 7, mtime, text.encode())


def _entries(states):
    return {path.encode(): file(state) if isinstance(state, str) else state for path, state in states.items()}


class World:
    """A state is an `Entry`, the text of a file, or None."""

    def __init__(self, states=(), *, unstored=(), open_files=(), linked=(), others=(), ignored_folder=None):
        self.tree, self.changesets = _entries(dict(states)), []
        self._unstored, self._open, self._linked, self._others = unstored, open_files, linked, others
        self._ignored_folder = ignored_folder and ignored_folder.encode()

    def change(self, author, states, **evidence):
        after = _entries(states)
        changes = [Change(path, self.tree.get(path), entry, **evidence) for path, entry in after.items()]
        self.changesets.append(Changeset(len(self.changesets) + 1, author, changes))
        self.tree |= after
        return self

    def agent(self, states, **evidence):
        return self.change(SHELL, states, **{"named": True, **evidence})

    def user(self, states):
        return self.change(USER, states)

    def draft(self, choices=None, *, previewed=(), **selection):
        selection = Selection(REWIND.takes_back, may_have_made=REWIND.may_have_made, was_in_use=previewed, **selection)
        return decide(self.changesets, selection, self, Choices(**choices or {}))

    def rows(self, choices=None, **selection):
        """Each row of the plan, as its group and its reason or action."""
        found = self.draft(choices, **selection).plan
        groups = {"change": found.changes, "kept": found.kept, "conflict": found.conflicts, "no": found.not_restorable}
        return {item.path: f"{group} {item.reason or item.action}" for group, items in groups.items() for item in items}

    def writes(self, choices=None, **selection):
        return {display(move.path): move.after for move in self.draft(choices, **selection).moves}

    # What the planner asks

    git = None

    def blind_spots(self):
        return {}

    def tracked_by_git(self, path):
        return False

    def get(self, path):
        return self.tree.get(path)

    def names(self, folder):
        return [split(path)[1] for path, entry in self.tree.items() if entry and split(path)[0] == folder]

    def left_out(self, digest):
        return digest.decode() in self._unstored

    def can_back_up(self, entry):
        return entry.kind is Kind.IGNORED

    def is_forgotten(self, path):
        return False

    def output_folder(self, path):
        return None

    def exists(self, path):
        return self.tree.get(path) is not None

    def is_output(self, path):
        return path.endswith(b".out")

    def merge(self, base, ours, theirs, winner=None):
        lines = list(zip(base.digest, ours.digest, theirs.digest, strict=True))
        if not winner and any(len(set(line)) == 3 for line in lines):
            return Reason.SAME_LINES
        taken = (b if a == old or (b != old and winner == "theirs") else a for old, a, b in lines)
        return file(bytes(taken).decode())

    def ignored_folder(self, path):
        return self._ignored_folder if self._ignored_folder in parents(path) else None

    def is_sqlite(self, path, versions):
        return path.endswith(b".db") and bool(versions)

    def holders(self, path, *, database=False):
        """`open_files` maps a path to `read` or `write`."""
        how = dict(self._open).get(display(path))
        return (f"7 ({display(path)})",) if how == "write" or (how and database) else ()

    def shared_inode(self, path):
        return next(((1, number) for number, names in enumerate(self._linked) if display(path) in names), None)

    def is_another_users(self, path):
        return display(path) in self._others
