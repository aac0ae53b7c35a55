"""A real ext4 disk in a file, whose power can be cut. `nox -s power_cuts` runs this folder."""

import os
import shutil
import struct
import subprocess
import sys

import pytest

_SHUTDOWN = 0x8004587D  # EXT4_IOC_SHUTDOWN: the file system writes nothing more
# Neither flushes data. With the first, names and sizes reach the disk ahead of it, which is what leaves empty files.
JOURNAL_WRITTEN, NOTHING_WRITTEN = 1, 2


class Disk:
    def __init__(self, folder):
        self.path, self._image, self._saved = folder / "disk", folder / "image", folder / "saved"
        self.cuts = 0
        self.path.mkdir()
        subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-N", "20000", self._image, "160M"], check=True)

    def mount(self):
        subprocess.run(["mount", "-o", "loop", self._image, self.path], check=True)

    def unmount(self):
        subprocess.run(["umount", self.path], check=True)

    def save(self):
        self._copy(self._image, self._saved)

    def reset(self):
        self._copy(self._saved, self._image)

    def cut(self, how):
        """Lose all that was not flushed, and start again."""
        import fcntl  # which Windows lacks

        assert os.path.ismount(self.path)  # or this would stop the disk that holds the image
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, _SHUTDOWN, struct.pack("I", how))
        finally:
            os.close(descriptor)
        self.unmount()
        self.mount()
        self.cuts += 1

    def each_cut(self, strike, stride=1):
        """Call `strike(point)` on the saved state, cut, and yield; until it says that it met no fault."""
        self.save()
        point, struck = 0, True
        while struck:
            for how in (JOURNAL_WRITTEN, NOTHING_WRITTEN):
                self.reset()
                struck = strike(point)
                self.cut(how)
                yield point, how
            point += stride

    def _copy(self, source, target):
        self.unmount()
        subprocess.run(["cp", "--sparse=always", source, target], check=True)
        self.mount()


@pytest.fixture
def disk(tmp_path, request):
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("mkfs.ext4"):
        pytest.skip("power cuts need Linux, root and mkfs.ext4, to mount a disk image")
    disk = Disk(tmp_path)
    disk.mount()
    yield disk
    subprocess.run(["umount", "--lazy", disk.path], check=False)
    request.node.user_properties.append(("cuts", disk.cuts))


def pytest_terminal_summary(terminalreporter):
    ended = (each for each in terminalreporter.stats.get("", []) if each.when == "teardown")
    for report in ended:
        if cuts := dict(report.user_properties).get("cuts"):
            terminalreporter.write_line(f"{cuts:4} cuts  {report.head_line}")
