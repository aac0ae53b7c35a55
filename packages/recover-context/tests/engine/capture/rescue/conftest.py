import pytest


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return tmp_path / "user"
