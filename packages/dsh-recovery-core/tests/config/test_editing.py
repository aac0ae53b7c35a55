"""`dsh-recovery config set`."""

import json
import stat

import pytest
from click.testing import CliRunner
from support.platform_limits import needing

from dsh_recovery_core.cli import main

QUIET = "interrupted-resume.quiet_ms"
MINE = """# Mine.
language = "en"

[interrupted-resume]
quiet_ms = 10_000  # I type slowly
dry_run = false

# 快照
[recover-context]
never_store = [
  "key.pem",  # secret
]
"""


@pytest.fixture
def file(dsh_home):
    return dsh_home / "recovery.toml"


def config(*arguments):
    return CliRunner().invoke(main, ["config", *arguments], catch_exceptions=False)


def in_effect(name):
    return next(e["value"] for e in json.loads(config("--json").stdout) if name.endswith(e["key"]))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "notepad"])
@pytest.mark.parametrize(
    ("name", "value", "old", "new"),
    [
        (QUIET, "5", "10_000", "5"),
        ("Interrupted_Resume.dryRun", "True", "false", "true"),
        ("language", "zh", '"en"', '"zh"'),
        ("stagger_ms", "7", "false\n", "false\nstagger_ms = 7\n"),
        ("checkpoint-resume.enabled", "false", "\n]\n", "\n]\n\n[checkpoint-resume]\nenabled = false\n"),
    ],
)
def test_only_that_value_changes(file, saved, name, value, old, new):
    file.write_bytes(saved(MINE).encode())
    assert config("set", name, value).exit_code == 0
    assert file.read_bytes().decode() == saved(MINE.replace(old, new))


@pytest.mark.parametrize(
    "text",
    [
        None,
        "quietMs = 1",
        "quiet_ms = 'bad'\n[Interrupted_Resume]\nquiet_ms = 2",
        "[recover-context]\nquiet_ms = 1",
        "interrupted-resume.dry_run = true\nlanguage = 'en'\ninterrupted-resume.enabled = true",
        "interrupted-resume = {dry_run = true}",
    ],
)
def test_it_takes_effect_wherever_the_key_stood(file, text):
    if text:
        file.write_text(text)
    config("set", QUIET, "5")
    config("set", "recover-context.never_store", '["密钥", "a\\"b"]')
    config("set", "language", "zh")
    assert [in_effect(name) for name in (QUIET, "never_store", "language")] == [5, ["密钥", 'a"b'], "zh"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (["a", "b", "c", "d"], '# keys|"a",  # first|# old|"b",  # second|"c",|"d",|# end'),
        (["b"], '# keys|# old|"b",  # second|# end'),
        (["#z", "b", "a"], '"#z",|# old|"b",  # second|# keys|"a",  # first|# end'),
        ([], "# keys|# old|# end"),
    ],
)
def test_a_list_keeps_its_comments_but_for_those_beside_a_removed_entry(file, value, expected):
    def text(lines):
        return "[recover-context]\nnever_store = [\n  " + lines.replace("|", "\n  ") + "\n]  # after\n"

    file.write_text(text('# keys|"a",  # first|# old|"b",  # second|"c",|# end'))
    assert config("set", "never_store", json.dumps(value)).exit_code == 0
    assert (file.read_text(), in_effect("never_store")) == (text(expected), value)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        (QUIET, "-1", "Expected `int` >= 0"),
        (QUIET, "1\nenabled = false", "bad value"),
        ("interrupted-resume.quite_ms", "1", "The nearest valid key is `quiet_ms`"),
        ("interupted-resume.quiet_ms", "1", "The nearest is `interrupted-resume`"),
        ("enabled", "false", "several plugins"),
        ("recover-context.never_store", "[a,b]", """Write a list as '["a", "b"]'"""),
    ],
)
def test_a_wrong_value_changes_nothing(file, name, value, cause):
    file.write_bytes(MINE.encode())
    done = config("set", name, value)
    assert (done.exit_code, cause in done.stderr, file.read_bytes()) == (1, True, MINE.encode())


def test_a_file_that_is_not_toml_is_left_alone(file):
    file.write_text("[recover-context]\nenabled = yes\n")
    assert "line 2" in config("set", QUIET, "5").stderr
    assert file.read_text() == "[recover-context]\nenabled = yes\n"


@needing("file modes")
def test_a_link_and_a_mode_are_kept(file, tmp_path):
    (real := tmp_path / "dotfiles.toml").write_text("# Mine.\n")
    real.chmod(0o644)
    file.symlink_to(real)
    config("set", QUIET, "5")
    assert (file.is_symlink(), stat.S_IMODE(real.stat().st_mode), in_effect(QUIET)) == (True, 0o644, 5)
