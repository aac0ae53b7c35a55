"""Makes the Nth write of an action fail, or the process die there."""

import errno
import os
import sqlite3
from contextlib import suppress

import pytest
from support.rewind_bench import die, in_child

from dsh_recovery_core import RecoveryError
from recover_context.engine.store.database import Database

FILE_WRITES = ("replace", "unlink", "mkdir", "rmdir", "chmod", "symlink", "link", "fsync", "utime")
VISIBLE = ("replace", "unlink", "rmdir", "COMMIT")  # after these, another program sees something new
EVERY_WRITE = (*FILE_WRITES, "open", "INSERT", "UPDATE", "DELETE", "COMMIT")


class Fault:
    """Strikes at the write numbered `point`. A full disk stays full; a denial happens once."""

    def __init__(self, kind, point, writes):
        self.kind, self.left, self.writes = kind, point, writes

    def install(self, patch):
        for name in set(FILE_WRITES) & set(self.writes):
            patch.setattr(os, name, self._guard(getattr(os, name), _outside_drafts, OSError))
        if "open" in self.writes:
            patch.setattr(os, "open", self._guard(os.open, lambda _, flags, *__, **___: flags & os.O_EXCL, OSError))
        run = self._guard(Database.run, lambda _, sql, *__: sql.startswith(self.writes), sqlite3.OperationalError)
        patch.setattr(Database, "run", run)
        patch.setattr(Database, "shrink", self._guard(Database.shrink, lambda _: True, sqlite3.OperationalError))

    def _guard(self, real, is_write, error):
        def guarded(*arguments, **options):
            if is_write(*arguments, **options):
                self.left -= 1
                if self.left == -1 and self.kind == "kill":
                    die()
                if self.left == -1 or (self.left < 0 and self.kind == "full disk"):
                    code = errno.ENOSPC if self.kind == "full disk" else errno.EACCES
                    raise error(code, os.strerror(code))
            return real(*arguments, **options)

        return guarded


def _outside_drafts(path, *_, dir_fd=None, **__):
    """A draft of git's files is thrown away whole, so its many files would all make the same point."""
    return dir_fd is None and "git-draft-" not in os.path.dirname(str(path))


def strike(bench, kind, point, action, writes=EVERY_WRITE):
    """Run `action` with the fault, and say whether it got as far as the fault."""
    fault = Fault(kind, point, writes)

    def run():
        with pytest.MonkeyPatch.context() as patch, suppress(RecoveryError):
            fault.install(patch)
            action(bench)

    if kind == "kill":
        return in_child(run)
    run()
    return fault.left < 0
