from typing import Annotated

import msgspec
import pytest

from dsh_recovery_core import ConfigSection, RecoveryError
from dsh_recovery_core.config import ConfigFile


class Sample(msgspec.Struct, frozen=True):
    quiet_ms: Annotated[int, msgspec.Meta(ge=0)] = 30
    names: tuple[str, ...] = ()


class Other(msgspec.Struct, frozen=True):
    names: tuple[str, ...] = ()
    never_store: tuple[str, ...] = ()


def load(home, data):
    (home / "recovery.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return ConfigFile(home, {"my-plugin": ConfigSection(Sample, beneath="old.json"), "other": ConfigSection(Other)})


def read(home, data):
    """Raises a mistake that is no plugin's, too."""
    config = load(home, data)
    if config.ignored:
        raise RecoveryError("ignored", config.ignored[0])
    return config.section("my-plugin")


@pytest.mark.parametrize(
    "text",
    [
        '[my-plugin]\nquiet_ms = 5\nnames = ["构建"]\n',
        '\ufeff# 注释\r\n\r\n[my-plugin]\r\nquiet_ms = 5\r\nnames = ["构建"]',
        'Language = "ZH"\n[My_Plugin]\nquietMs = 5\nNAMES = ["构建"]\n',
        '[my-plugin]\nquiet_ms = "5"\nnames = ["构建"]\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text).values == Sample(5, ("构建",))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("[my-plugin]\nquite_ms = 1", "unknown key `quite_ms`. The nearest valid key is `quiet_ms`"),
        ("[my-plugin]\nquiet_ms = -1", "bad value -1 for `quiet_ms`: Expected `int` >= 0"),
        ("[my-plugin]\nquiet_ms = '5s'", "bad value '5s' for `quiet_ms`"),
        ("[my-plugin]\nquiet_ms = 1\nquietMs = 2", "`quiet_ms` is set twice"),
        ("[my-plugin]\n[my_plugin]", "are the same section"),
        ("langauge = 'en'", "The nearest valid key is `language`"),
        ("names = []", "`names` is a key of several plugins. Put it under one of [my-plugin], [other]."),
        ("quiet_ms = 1\n[my-plugin]\nquiet_ms = 2", "`quiet_ms` is set twice"),
        ("language = 'zh-CN'", "Expected one of 'auto', 'en', 'zh'"),
        ("[my-plugin", "cannot be read"),
        ("[my-plugin]".encode("utf-16"), "not UTF-8"),
        ("x = " + "[" * 5000, "cannot be read"),
        ("#" * (2 << 20), "limit of 1 MiB"),
        ("[my-plugin]\r\nx = False\r\n", "(at line 2, column 5). That line is `x = False`."),
        ("[my-plugin]\nnames = [“a”]", "It has “ (left double quotation mark), where TOML needs an ASCII character."),
        ("language =\u00a0'en'", "(no-break space)"),
    ],
    ids=range(16),
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, data, cause):
    with pytest.raises(RecoveryError) as caught:
        read(tmp_path, data)
    assert str(tmp_path / "recovery.toml") in caught.value.message
    assert cause in caught.value.message


@pytest.mark.parametrize(
    "text",
    [
        "quiet_ms = 5\nlanguage = 'zh'",
        "[other]\nQuietMs = 5\nlanguage = 'zh'",
        "my-plugin = {quiet_ms=5, language='zh'}",
    ],
)
def test_a_key_outside_its_section_is_taken_if_only_one_plugin_has_it(tmp_path, text):
    config = load(tmp_path, text)
    assert (config.section("my-plugin").values, config.section("other").values) == (Sample(5), Other())
    assert (config.general.values.language, config.ignored) == ("zh", [])


@pytest.mark.parametrize(
    "mistake",
    [
        "[my-plugin]\nquite_ms = 1",
        "[my-plugin]\nquiet_ms = True",
        "[my-plugin]\nnames = [\n  'a',",
        "[my-plugin\nnames = []",
        "[my-plugin]\nquiet_ms = 1\n[my-plugin]",
        "quiet_ms = 5 s",
        "quiet_ms：5",
        "my-plugin.names = [a]",
    ],
)
def test_a_mistake_turns_off_no_other_plugin(tmp_path, mistake):
    config = load(tmp_path, f"language = 'zh'\n{mistake}\n[other]\nnever_store = [\n  'key.pem',\n]\n")
    assert (config.section("other").values.never_store, config.general.values.language) == (("key.pem",), "zh")
    with pytest.raises(RecoveryError):
        config.section("my-plugin")


@pytest.mark.parametrize("mistake", ["langauge = 'zh'", "language = zh", "names = []", "[absent]\nx = y"])
def test_a_mistake_that_is_no_plugins_is_reported_and_turns_nothing_off(tmp_path, mistake):
    config = load(tmp_path, f"{mistake}\n[my-plugin]\nquiet_ms = 5")
    assert (config.section("my-plugin").values, len(config.ignored)) == (Sample(5), 1)


def test_an_older_json_file_applies_beneath(tmp_path):
    (tmp_path / "old.json").write_text('\ufeff{"quietMs": 7, "names": ["a"]}', encoding="utf-8")
    settings = read(tmp_path, "[my-plugin]\nnames = ['b']")
    assert settings.values == Sample(7, ("b",))
    assert settings.sources == {"quiet_ms": tmp_path / "old.json", "names": tmp_path / "recovery.toml"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a." * 2000 + "a=1", "line 1 has a key with more than 32 parts"),
        ("\n[" + "'a' . \"b\"." * 1000 + "a]", "line 2 has a key with more than 32 parts"),
        ("[my-plugin]\n" + "k" * 900_000 + "=1", "unknown key `kkk"),
        ("[my-plugin]\nquiet_ms='" + "v" * 900_000 + "'", "bad value 'vvv"),
        ("[my-plugin]\nquiet_ms=1\nquiet" + "_" * 900_000 + "ms=1", "is set twice"),
        ("[my-plugin]\n[my" + "_" * 900_000 + "plugin]", "are the same section"),
        (("[" + "s" * 400_000 + "]\n") * 2, "cannot be read"),
    ],
    ids=range(7),
)
def test_a_huge_mistake_gets_a_short_refusal(tmp_path, data, cause):
    with pytest.raises(RecoveryError) as caught:
        read(tmp_path, data)
    assert len(caught.value.message) < len(str(tmp_path)) + 400
    assert cause in caught.value.message


def test_a_long_list_of_dotted_names_is_no_key(tmp_path):
    assert len(read(tmp_path, f"[my-plugin]\nnames = {['*.tar.gz'] * 5000}").values.names) == 5000
