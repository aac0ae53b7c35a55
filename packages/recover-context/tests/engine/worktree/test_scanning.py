"""The scan agrees with git, and the watcher with the scan."""

import errno
import hashlib
import os
import random
import shutil
from contextlib import suppress

import pytest
from support.platform_limits import has, needing
from support.rewind_bench import advance_clock

from recover_context.config import Config
from recover_context.engine.model.files import Kind
from recover_context.engine.workspaces import Workspaces
from recover_context.engine.worktree.disks import is_local
from recover_context.engine.worktree.scan import Scan
from recover_context.engine.worktree.watcher import can_watch

NAMES = ["a", "b", "ab", "B", "x.c", "y.c", "1.o", "a b", "#n", "!n", "[a]", "é", "t ", "a-"]
GLOBS = [
    *("a", "b", "ab", "*", "**", "*.c", "?", "??", "a*", "?**", "**b", "x.?", "a b", "a ", "é", "\\#n", "\\!n", "#n"),
    *("[ab]", "[!a]*", "[^x].c", "[a-c]*", "[c-a]", "[]a]", "a[-]", "a[b-]", "\\[a]", "[a", "t\\ ", "a\\", "***"),
    *("[[:upper:]]", "[[:digit:]].o", "[![:alpha:]]*", "[[:punct:]x]*", "[[:nope:]]", "a[[:space:]]b"),
]


def indexed(workspace):
    with workspace.access.locked() as (store, _):
        return dict(store.index.load().walk())


def stored_files(workspace):
    workspace.capture()
    return {path for path, entry in indexed(workspace).items() if entry.kind is Kind.FILE}


def ignore_file(rng):
    lines = [
        rng.choice(["", "", "!"])
        + rng.choice(["", "", "/"])
        + "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        + rng.choice(["", "", "/"])
        for _ in range(rng.randint(1, 7))
    ]
    return rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n", "\n\n"]).join(lines) + rng.choice(["", "\n"])


def grow(bench, rng, folder, depth):
    names = [name for name in NAMES if name != "B" or not has("names that ignore case")]
    for name in rng.sample(names, 5):
        if depth and rng.random() < 0.4:
            grow(bench, rng, f"{folder}/{name}", depth - 1)
        else:
            bench.write(f"{folder}/{name}", "")
    if rng.random() < 0.6:
        bench.write(f"{folder}/.gitignore", ignore_file(rng))


@pytest.mark.parametrize("seed", range(12))
def test_ignore_verdicts_equal_gits(bench, seed):
    rng = random.Random(seed)
    bench.git_init()
    for number in range(15):
        grow(bench, rng, f"top/tree{number}", 3)
    for file in (".git/info/exclude", ".gitignore", "../global-ignore"):
        bench.write(file, "\n".join(rng.sample(["*.o", "!1.o", "/top/*/a", "top/**/b/", "B", "!x.c"], 2)))
    bench.sh("git config core.excludesFile $PWD/../global-ignore")
    files = sorted(path for path, (_, content) in bench.tree().items() if content == b"" and path.startswith("top"))
    bench.write("../forced", "\0".join(rng.sample(files, 15)))
    bench.sh("git --literal-pathspecs add -f --pathspec-from-file=../forced --pathspec-file-nul")
    engine = Workspaces(bench.store, Config(ignore_names=(), ignore_patterns=()))
    for folder in (".", "top", "top/tree3"):
        expected = set(bench.sh(f"git -C {folder} ls-files -z -co --exclude-standard").split(b"\0")[:-1])
        assert stored_files(engine.get(bench.root / folder)) == expected
    engine.close()


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_ignore_file_works_however_it_was_saved(bench, start, newline):
    bench.write(".gitignore", start + newline.join(["秘密.*", "", "# é", "!秘密.md", "résumé/", ""]))
    for name in ("秘密.txt", "秘密.md", "résumé/a", "resume/a"):
        bench.write(name)
    assert stored_files(bench.workspace) == {b".gitignore", "秘密.md".encode(), b"resume/a"}


def test_configured_rules_add_to_gits_but_spare_tracked_files(bench):
    bench.git_init()
    bench.sh("mkdir build; touch build/kept build/junk a.log b.log c; echo c > .gitignore")
    assert stored_files(bench.workspace) == {b".gitignore"}
    bench.sh("git add build/kept a.log")
    assert stored_files(bench.workspace) == {b".gitignore", b"build/kept", b"a.log"}
    bench.restart(enable_gitignore=False)
    assert stored_files(bench.workspace) == {b".gitignore", b"build/kept", b"a.log", b"c"}


def test_only_local_disks_are_watched():
    mounts = b"/dev/a / ext4 rw\nhost:/ /net\\040work nfs4 rw\nshare /home/u/vm virtiofs rw\n"
    verdicts = [is_local(root, mounts) for root in (b"/home/v", b"/net work/p", b"/home/u", b"/net")]
    assert verdicts == [True, False, False, True]


def disturb(root, rng):
    path, other = (root.joinpath(*rng.choices(["a", "b", "c", "dist"], k=rng.randint(1, 3))) for _ in range(2))

    def write(file, text):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def edit_in_disguise():
        before = path.stat()
        path.write_bytes(rng.randbytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    actions = [
        *[lambda: write(path, str(rng.random()))] * 3,
        *[lambda: path.rename(other)] * 2,
        lambda: write(path.parent / ".gitignore", rng.choice(["a", "b/", "*\n!c", ""])),
        lambda: path.mkdir(parents=True),
        lambda: shutil.rmtree(path),
        lambda: path.chmod(rng.choice([0o700, 0o755])),
        lambda: path.symlink_to(other.name),
        path.unlink,
        edit_in_disguise,
    ]
    with suppress(OSError):
        rng.choice(actions)()


def overflow(root):
    with open("/proc/sys/fs/inotify/max_queued_events") as file:
        limit = int(file.read())
    names = [root / "one", root / "two"]  # the kernel merges equal events that follow each other
    for name in names:
        name.touch()
    for number in range(limit + 1):
        os.utime(names[number % 2])


def change_gits_view(bench, rng):
    folder = rng.choice(["a", "b", "dist", "a/dist", "."])
    commands = [f"git add -f {folder}", f"git rm -rf --cached {folder}", f"echo {folder} > .git/info/exclude"]
    bench.sh(f"{rng.choice(commands)} || true")


@pytest.mark.parametrize("trouble", ["none", "overflow", "no watches left", "git"])
@pytest.mark.parametrize("seed", range(3))
@needing("times finer than a second")
def test_watched_captures_equal_full_scans(bench, tmp_path, monkeypatch, seed, trouble):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rng, scanner, watched = random.Random(seed), Workspaces(tmp_path / "scanned", Config(), watch=False), []
    only = Scan.only
    monkeypatch.setattr(Scan, "only", lambda scan, paths: watched.append(paths) or only(scan, paths))
    if trouble == "git":
        bench.git_init()
    for round_number in range(70):
        if round_number == 30 and trouble == "overflow":
            overflow(bench.root)
        if round_number == 30 and trouble == "no watches left":
            monkeypatch.setattr("inotify_simple.INotify.add_watch", no_space)
        for _ in range(rng.randint(1, 8)):
            disturb(bench.root, rng)
        if trouble == "git" and rng.random() < 0.5:
            change_gits_view(bench, rng)
        with monkeypatch.context() as patch:
            advance_clock(patch, 5)  # so that stamps are trusted, as they are when edits are not this hurried
            bench.workspace.capture()
        scanner.get(bench.root).capture()
        assert indexed(bench.workspace) == indexed(scanner.get(bench.root))
    on_disk = {os.fsencode(path): state for path, state in bench.tree().items() if not path.startswith(".git/")}
    assert indexed(bench.workspace).keys() == on_disk.keys()
    for path, entry in indexed(bench.workspace).items():
        assert entry.kind is not Kind.FILE or entry.digest == hashlib.sha256(on_disk[path][1]).digest()
    assert len(watched) > 10 or not can_watch(os.fsencode(bench.root))
    scanner.close()


@pytest.mark.parametrize("watch", [True, False])
def test_git_add_brings_ignored_files_into_view(bench, monkeypatch, watch):
    advance_clock(monkeypatch, 5)
    bench.watch = watch
    bench.restart()
    names = ["d/e/a.log", "d/node_modules/b", "d/dist/f/c", "d/inner/g/i.log"]
    for name in names:
        bench.write(name)
    assert stored_files(bench.workspace) == set()
    bench.sh("git init -q . && git init -q d/inner")
    assert stored_files(bench.workspace) == stored_files(bench.workspace) == set()
    for count, name in enumerate(names, 1):
        bench.sh("git -C d/inner add g/i.log" if "inner" in name else f"git add {name}")
        assert stored_files(bench.workspace) == {each.encode() for each in names[:count]}


def test_a_folder_that_takes_the_workspaces_path_is_scanned(tmp_path):
    engine, root = Workspaces(tmp_path / "store", Config()), tmp_path / "above/work"
    root.mkdir(parents=True)
    assert stored_files(engine.get(root)) == set()
    root.parent.rename(tmp_path / "moved")
    root.mkdir(parents=True)
    (root / "new").touch()
    assert stored_files(engine.get(root)) == {b"new"}
    engine.close()
