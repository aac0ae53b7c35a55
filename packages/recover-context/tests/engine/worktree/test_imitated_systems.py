"""What Windows, macOS and cloud folders are documented to do, only *imitated* here, on a POSIX disk."""

import ctypes
import os
from types import SimpleNamespace

import psutil
import pytest
from support.disasters import is_on_disk
from support.platform_limits import needing
from support.real_programs import program
from support.rewind_bench import Bench, advance_clock, paths, reasons, record_reads

from recover_context.engine.model import files
from recover_context.engine.worktree import disks, scan

pytestmark = needing("POSIX")
DEEP = "/".join(["d" * 100] * 3)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, watch=False)
    yield bench
    bench.engine.close()


def windows_error(kind, code):
    error = kind(0, f"Windows error {code}")
    error.winerror = code
    return error


def rewrite_stats(monkeypatch, changes):
    """`changes` gives, for a path and its stat, the fields that are to read otherwise."""
    real = os.lstat

    def lstat(path, **how):
        stat = real(path, **how)
        fields = {name: getattr(stat, name) for name in dir(stat) if name.startswith("st_")}
        return Stat(fields | changes(os.fsdecode(path), stat)) if isinstance(path, bytes) else stat

    class Stat:
        def __init__(self, fields):
            vars(self).update(fields)

    monkeypatch.setattr(os, "lstat", lstat)
    monkeypatch.setattr(os, "stat_result", (os.stat_result, Stat))
    monkeypatch.setattr("recover_context.engine.worktree.stamps._lstat", lstat)


def test_a_new_file_is_seen_where_a_folders_time_does_not_change(bench, monkeypatch):
    frozen = {"st_mtime_ns": 1, "st_ctime_ns": 1, "st_size": 0}
    rewrite_stats(monkeypatch, lambda path, _: frozen if os.path.isdir(path) else {})
    monkeypatch.setattr(scan, "keeps_folder_times", lambda _: False, raising=False)
    bench.write("src/deep/old")
    bench.workspace.capture()
    bench.write("src/deep/mine", "mine")
    with bench.turn(1):
        bench.shell("rm src/deep/mine")
    assert (paths(bench.rewind(1).changes), bench.read("src/deep/mine")) == (["src/deep/mine"], "mine")


def test_only_some_file_systems_are_known_to_keep_a_folders_time(monkeypatch):
    mounts = {"/": "apfs", "/Volumes/Stick": "exfat", "/Users/u/share": "smbfs"}
    partitions = [SimpleNamespace(mountpoint=point, fstype=kind) for point, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda _: partitions)
    monkeypatch.setattr(disks, "sys", SimpleNamespace(platform="darwin"))
    roots = (b"/Users/u/project", b"/Volumes/Stick/project", b"/Volumes/Sticky", b"/Users/u")
    assert list(map(disks.keeps_folder_times.__wrapped__, roots)) == [True, False, True, False]


@pytest.fixture
def short_paths_only(monkeypatch):
    """Here `/tmp/x` is taken for the share `x` on the server `tmp`, since a literal path needs a drive."""
    literal = b"\\\\?\\UNC"

    def limited(real, count):
        def call(*arguments, **options):
            given = list(arguments)
            for at, path in enumerate(given[:count]):
                if isinstance(path, bytes) and path.startswith(literal):
                    assert b"/" not in path
                    given[at] = path.removeprefix(literal).replace(b"\\", b"/")
                elif isinstance(path, bytes) and len(path) >= 260:
                    raise windows_error(FileNotFoundError, 3)
            return real(*given, **options)

        return call

    for name in ("lstat", "stat", "listdir", "open", "mkdir", "rmdir", "unlink", "chmod", "lchown", "utime"):
        monkeypatch.setattr(os, name, limited(getattr(os, name), 1))
    monkeypatch.setattr(os, "replace", limited(os.replace, 2))
    monkeypatch.setattr("builtins.open", limited(open, 1))
    monkeypatch.setattr(disks, "_ON_WINDOWS", True)
    real = disks.ntpath
    as_share = {name: lambda path, name=name: getattr(real, name)(b"/" + path) for name in ("splitdrive", "normpath")}
    monkeypatch.setattr(disks, "ntpath", SimpleNamespace(**as_share))
    monkeypatch.setattr("recover_context.engine.worktree.writer._set_owner", lambda *_: None)


def test_a_gitignore_past_260_characters_is_obeyed(bench, short_paths_only):
    bench.write(f"{DEEP}/.gitignore", "key\n")
    bench.write(f"{DEEP}/key", secret := os.urandom(200))
    with bench.turn(1):
        bench.edit("a")
    assert not is_on_disk(bench, secret)


def test_the_users_save_past_260_characters_is_not_taken_for_the_agents(bench, short_paths_only):
    bench.write(f"{DEEP}/a", "old")
    with bench.turn(1), bench.long_command(f"echo x >> {DEEP}/a; pytest"):
        bench.write(f"{DEEP}/a", "mine")
    assert reasons(bench.preview(1).conflicts) == {f"{DEEP}/a": "unsure"}


def test_a_path_of_over_260_characters_is_captured_and_restored(bench, short_paths_only):
    nearly = "n" * (250 - len(str(bench.root)))
    for path in (f"{DEEP}/file", f"{nearly}/f"):
        bench.write(path, "mine")
    before = bench.tree()
    with bench.turn(1):
        bench.shell(f"rm -r {'d' * 100} {nearly}/f")
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize(
    ("given", "literal"),
    [
        (b"C:\\work/src/aux.c", b"\\\\?\\C:\\work\\src\\aux.c"),
        (b"\\\\server\\share\\work/a", b"\\\\?\\UNC\\server\\share\\work\\a"),
        (b"\\\\?\\C:\\work", b"\\\\?\\C:\\work"),
    ],
)
def test_windows_is_told_to_take_a_path_literally(monkeypatch, given, literal):
    monkeypatch.setattr(disks, "_ON_WINDOWS", True)
    assert disks.native(given) == literal


@pytest.mark.parametrize("root", [b"C:", b"//server/share"])
def test_a_drive_or_a_share_is_no_folder_to_look_at_or_to_make(monkeypatch, root):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    assert list(files.parents(root + b"/a/b/c")) == [root + b"/a/b", root + b"/a"]


@pytest.mark.parametrize(("call", "code"), [("lstat", 3), ("lstat", 53), ("listdir", 3), ("open", 206)])
def test_what_is_listed_but_not_found_is_named_and_never_taken_for_absent(bench, monkeypatch, call, code):
    real, name = getattr(os, call), "folder" if call == "listdir" else "folder/mine"

    def failing(path, *rest, **options):
        if isinstance(path, bytes) and path.endswith(name.encode()):
            raise windows_error(FileNotFoundError, code)
        return real(path, *rest, **options)

    bench.write("folder/mine", "mine")
    with bench.turn(1):
        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            patch.setattr("recover_context.engine.worktree.stamps._lstat", os.lstat)
            bench.sh("echo edited > folder/mine; touch folder")
            assert reasons(bench.preview(1).not_restorable) == {name: "unreadable"}
        bench.shell("touch other")
    bench.rewind(1)
    assert bench.read("folder/mine") == "edited\n"


def test_a_folder_that_a_terminal_is_in_stays_and_the_rest_goes_back(bench, monkeypatch):
    real = os.rmdir

    def rmdir(path):
        if path.endswith(b"/inner"):
            raise windows_error(PermissionError, 32)
        real(path)

    with bench.turn(1):
        bench.edit("made/inner/a")  # an edit tool's folders may not be skipped for any other reason
        bench.shell("mkdir other; echo x > b")
    monkeypatch.setattr(os, "rmdir", rmdir)
    assert reasons(bench.rewind(1).kept)["made/inner"] == "in-use"
    assert set(bench.tree()) == {"made", "made/inner"}


def test_on_macos_only_a_writer_holds_a_file_back(bench, monkeypatch):
    def proc_pidfdinfo(pid, descriptor, flavour, info, size):
        assert (flavour, size) == (1, 176)
        with open(f"/proc/{pid}/fdinfo/{descriptor}") as about:
            info[0] = (int(about.read().split()[3], 8) & os.O_ACCMODE) + 1  # as macOS turns them into FREAD and FWRITE
        return size

    if not os.path.isdir("/proc/self/fdinfo"):
        pytest.skip("needs Linux")
    real = psutil.Process.open_files
    without_mode = lambda process: [SimpleNamespace(path=each.path, fd=each.fd) for each in real(process)]  # noqa: E731
    monkeypatch.setattr(psutil.Process, "open_files", without_mode)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(proc_pidfdinfo=proc_pidfdinfo))
    bench.sh("echo old | tee written watched")
    with program(bench.root, "held = open('written', 'a'), open('watched')"):
        with bench.turn(1):
            bench.shell("echo new | tee written watched")
        plan = bench.preview(1)
    assert (paths(plan.changes), reasons(plan.kept)) == (["watched"], {"written": "in-use"})


@pytest.mark.parametrize("mark", [{"st_flags": 0x4000_0000}, {"st_file_attributes": 0x40_0000}])
def test_a_file_that_is_only_in_the_cloud_is_left_unread(bench, monkeypatch, mark):
    in_cloud, reads = {"far", "fetched"}, record_reads(monkeypatch)
    rewrite_stats(monkeypatch, lambda path, _: mark if os.path.basename(path) in in_cloud else {})
    bench.sh("echo mine | tee far fetched evicted")
    advance_clock(monkeypatch, 5)  # so that the stamps are trusted
    bench.workspace.capture()
    assert reads == ["evicted"]
    in_cloud ^= {"fetched", "evicted"}
    bench.sh("chmod u+w evicted")  # a new stamp
    with bench.turn(1):
        bench.shell("rm far fetched evicted")
    assert reads == ["evicted", "fetched"]
    plan = bench.rewind(1)
    assert (paths(plan.changes), reasons(plan.not_restorable)) == (["evicted", "fetched"], {"far": "unseen"})
