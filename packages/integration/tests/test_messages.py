"""Every package's catalogue says the same in both languages."""

import json
from pathlib import Path

import pytest

from dsh_recovery_core import Catalogue, RecoveryError, say
from dsh_recovery_core.catalogue import PARAMETER

PACKAGES = Path(__file__).parents[2]
CATALOGUES = sorted(PACKAGES.glob("*/src/**/messages"))


def parameters(texts):
    return {key: set(PARAMETER.findall(text)) for key, text in texts.items()}


@pytest.mark.parametrize("folder", CATALOGUES, ids=lambda folder: folder.relative_to(PACKAGES).parts[0])
def test_each_message_has_both_languages_and_the_same_parameters(folder):
    english, chinese = (parameters(Catalogue(folder.parent).texts(language)) for language in ("en", "zh"))
    singulars = [(key, texts.pop(key)) for texts in (english, chinese) for key in list(texts) if key.endswith(".one")]
    assert english == chinese
    assert [key for key, names in singulars if not names <= english[key.removesuffix(".one")] | {"n"}] == []


def test_a_message_takes_plurals_lists_and_other_messages(tmp_path):
    (tmp_path / "messages").mkdir()
    english = {"files": "{n} files", "files.one": "a file", "lost": "Lost {what}: {paths}"}
    chinese = {"files": "{n} 个文件", "lost": "丢失 {what}：{paths}"}
    for language, texts in (("en", english), ("zh", chinese)):
        (tmp_path / "messages" / f"{language}.json").write_text(json.dumps(texts))
    words = Catalogue(tmp_path)
    error = RecoveryError("lost", words("lost", what=words("files", n=1200), paths=["{n}", "b"]))
    assert error.message == "Lost 1,200 files: {n}, b"
    assert say(error.text, "zh") == "丢失 1,200 个文件：{n}、b"
    assert [say(words("files", n=1), language) for language in ("en", "zh")] == ["a file", "1 个文件"]
