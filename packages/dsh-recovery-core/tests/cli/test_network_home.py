import json
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from dsh_recovery_core.cli import main


@pytest.mark.parametrize(
    ("mounts", "warned_of"),
    [
        ({"": ("nfs4", "rw")}, "nfs4"),
        ({"": ("NTFS", "rw,remote")}, "NTFS"),
        ({"": ("nfs4", "rw"), "dsh-home": ("ext4", "rw,errors=remount-ro")}, None),
        ({"": ("ext4", "rw"), "dsh": ("cifs", "rw")}, None),
        ({"": ("ext4", "rw"), "dsh-home/storages": ("fuse.sshfs", "rw")}, "fuse.sshfs"),
    ],
)
def test_doctor_warns_of_a_home_on_a_network_file_system(dsh_home, monkeypatch, mounts, warned_of):
    parent = dsh_home.parent.resolve()
    table = [
        SimpleNamespace(mountpoint=str(parent / at), fstype=kind, opts=opts) for at, (kind, opts) in mounts.items()
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    findings = json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)
    warnings = [(each["level"], each["text"]) for each in findings if "network file system" in each["text"]]
    assert [(level, warned_of in text) for level, text in warnings] == ([("note", True)] if warned_of else [])
