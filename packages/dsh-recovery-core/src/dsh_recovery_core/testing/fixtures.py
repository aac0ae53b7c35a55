"""pytest fixtures."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from dsh_recovery_core.state.log import log_path
from dsh_recovery_core.testing.driver import Dsh
from dsh_recovery_core.testing.model import ScriptedModel


@pytest.fixture
def dsh_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A scratch home, which `$DSH_HOME` names."""
    (home := tmp_path / "dsh-home").mkdir()
    monkeypatch.setenv("DSH_HOME", str(home))
    monkeypatch.setenv("DSH_TELEMETRY_DISABLED", "1")
    monkeypatch.delenv("DSH_RECOVERY_DIR", raising=False)
    return home


@pytest.fixture
def workspace(tmp_path: Path) -> Path:
    (folder := tmp_path / "workspace").mkdir()
    return folder.resolve()


@pytest.fixture
def model() -> Iterator[ScriptedModel]:
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def dsh(dsh_home: Path, model: ScriptedModel) -> Iterator[Dsh]:
    """Not started yet: call `dsh.install().start()`. A failing test shows the recovery log."""
    with Dsh(dsh_home, model) as driver:
        yield driver
    if log_path(dsh_home).exists():
        print(log_path(dsh_home).read_text(encoding="utf-8"))
