"""A project in which an agent, a user and a server do seeded random work."""

import os
import random
import re
import subprocess
import sys
from contextlib import contextmanager

from support.real_programs import insert, rows
from support.rewind_scene import bash, write

SEEDS = int(os.environ.get("DSH_RECOVERY_SEEDS", "3"))
SOURCES = [f"src/{name}.txt" for name in "abcd"]
SERVER_FILES = ("server.out", "live.db")
# Writes a numbered line and row many times a second until its input ends, and then prints the last number.
SERVER = """
import select, sqlite3, sys
db, log, count = sqlite3.connect("live.db", isolation_level=None), open("server.out", "a", buffering=1), 0
db.executescript("PRAGMA journal_mode = wal; PRAGMA synchronous = off; CREATE TABLE t (value)")
while not count or not select.select([sys.stdin], [], [], 0.05)[0]:
    db.execute("INSERT INTO t VALUES (?)", (count := count + 1,))
    print(count, file=log)
    if count == 1:
        print(flush=True)
db.close()
print(count)
"""
SQL = """import sqlite3; db = sqlite3.connect('{}', timeout=60); db.execute('INSERT INTO t VALUES (0)'); db.commit()"""
FILE_COMMANDS = [
    "sed -i '{line}s/.*/{mark}/' {source}",
    "echo {mark} >> {source}",
    "rm {source}",
    "mv {source} {other}",
    "mv src lib; mkdir src",
    "mkdir -p new/deep && echo {mark} > new/deep/{mark}",
    "chmod +x {source}",
    "ln -s {source} link-{mark}",
    "echo {mark} > .env",
    "rm -r config",
    "mkdir -p dist && echo {mark} > dist/out.js",
    f'{sys.executable} -c "{SQL.format("app.db")}"',
    f'{sys.executable} -c "{SQL.format("live.db")}"',
]
GIT_COMMANDS = [
    "git add src; git commit -qm {mark}",
    "git add src",
    "git commit -q --amend -m {mark}",
    "git stash -q",
    "git stash pop -q || git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git checkout -q -b {mark}",
    "git clean -qfdX",
]


class Play:
    """One seed's project. Every piece of text carries a mark that occurs nowhere else."""

    def __init__(self, chat, seed):
        self.chat, self.folder, self.rng = chat, chat.folder, random.Random(seed)
        self.marks = (f"{number}x" for number in range(10_000))
        for name in (*SOURCES, ".env", "config/a", "config/b"):
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text("".join(f"USER{next(self.marks)}\n" for _ in range(12)))
        chat.put(**{".gitignore": ".env\nconfig/\ndist/\n"})
        insert(self.folder / "app.db", "first")
        chat.sh("git init -q -b main; git config user.name t; git config user.email t@example.com")
        chat.sh("git add .gitignore src/a.txt; git commit -qm one; git add src; git commit -qm two")
        chat.sh(f"echo USER{next(self.marks)} >> src/a.txt; git stash -q")

    def agent_step(self):
        rng, mark = self.rng, f"AGENT{next(self.marks)}"
        if rng.random() < 0.15:
            return write(f"notes/{mark}.md", mark)
        source, other = rng.sample(SOURCES, 2)
        command = rng.choice(GIT_COMMANDS if rng.random() < 0.3 else FILE_COMMANDS)
        command = command.format(mark=mark, source=source, other=other, line=rng.randint(1, 12))
        print("The agent runs:", command)  # pytest shows the story if the seed fails
        return bash(command)

    def user_edits(self):
        for _ in range(self.rng.randint(0, 2)):
            file = self.folder / self.rng.choice([*SOURCES, ".env", "mine.txt", "new/mine.txt"])
            file.parent.mkdir(exist_ok=True)
            lines = file.read_text().splitlines(keepends=True) if file.exists() else []
            lines.insert(self.rng.randint(0, len(lines)), f"USER{next(self.marks)}\n")
            file.write_text("".join(lines))
            print("The user edits", file.relative_to(self.folder))

    def tree(self):
        """Everything but git's own folder and the files that the server is writing."""
        skipped = (".git/", *SERVER_FILES)
        return {path: state for path, state in self.chat.tree().items() if not f"{path}/".startswith(skipped)}

    def git(self, arguments):
        return subprocess.run(f"git {arguments}", shell=True, cwd=self.folder, check=True, capture_output=True).stdout

    def git_state(self):
        return self.git("symbolic-ref HEAD; git for-each-ref; git stash list --format=%H; git ls-files --stage")

    def check_health(self):
        self.git("fsck --no-dangling")
        assert rows(self.folder / "app.db")[0] == "first"


@contextmanager
def server(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, **pipes) as process:
        process.stdout.readline()
        yield
        written = list(range(1, int(process.communicate()[0]) + 1))
    assert list(map(int, (folder / "server.out").read_text().split())) == written
    assert [value for value in rows(folder / "live.db") if value] == written


def marks(tree, author):
    contents = (content for _, content in tree.values() if isinstance(content, bytes))
    return set(re.findall(rb"%s\d+x" % author, b"\n".join(contents)))


def differing(a, b):
    return {path for path in a.keys() | b.keys() if a.get(path) != b.get(path)}


def unnamed(found, *groups):
    """The paths that no row stands for: as itself, as a member of its unit, or as a folder above it."""
    items = [item for group in groups for item in group]
    return {
        path
        for path in found
        if not any(
            f"{item['path']}/".startswith(f"{path}/") or (item.get("unit") and path.startswith(item["path"]))
            for item in items
        )
    }
