"""A pattern that was typed as a path would match nothing, and a secret would be stored without a word."""

import pytest

from dsh_recovery_core import ConfigSection, RecoveryError
from dsh_recovery_core.config import ConfigFile
from recover_context.config import NAME, Config


def read(home, line):
    (home / "recovery.toml").write_text(f"[{NAME}]\n{line}\n", encoding="utf-8")
    return ConfigFile(home, {NAME: ConfigSection(Config)}).section(NAME).values


@pytest.mark.parametrize("key", ["always_store", "never_store", "ignore_patterns"])
@pytest.mark.parametrize(
    ("pattern", "cure"),
    [
        (r"'secrets\key.pem'", "Separate folders with /"),
        (r'"secrets\token.txt"', "Separate folders with /"),  # TOML reads a tab here
        ('"./secrets"', "from the workspace"),
        ('"~/project/.env"', "from the workspace"),
        ('"C:/project/.env"', "from the workspace"),
    ],
)
def test_a_pattern_typed_as_a_path_is_refused(tmp_path, key, pattern, cure):
    with pytest.raises(RecoveryError, match=f"`{key}`.*{cure}"):
        read(tmp_path, f'{key} = ["*.pem", {pattern}]')


@pytest.mark.parametrize("name", ["./secret.key", "secrets/", "*.pem"])
def test_a_name_that_no_file_has_is_refused(tmp_path, name):
    with pytest.raises(RecoveryError, match=r"`ignore_names`.*not a name"):
        read(tmp_path, f'ignore_names = ["{name}"]')


def test_gits_own_forms_are_accepted(tmp_path):
    patterns = (".env", "/secrets/", "!a.pem", r"\#notes", r"\[id].tsx", r"a\ ", "~$*", "**/密钥")
    listed = ", ".join(f"'{each}'" for each in patterns)
    assert read(tmp_path, f"never_store = [{listed}]").never_store == patterns
