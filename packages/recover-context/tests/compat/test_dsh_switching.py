"""Taking over from dsh-recover-context on real dsh: its config and its snapshots."""

import hashlib
import json
import shutil

import pytest
from support.rewind_scene import OTHER_PLUGINS, Chat, bash, declined, listed, write

pytestmark = pytest.mark.xdist_group("rewind")


def leave_snapshots(chat, **indexes):
    """Write each index, given as `{path: text}`, as the original would have for this session."""
    folder = chat.dsh.home / "storages" / "recover-context" / chat.id
    (folder / "blobs").mkdir(parents=True)
    for at, (name, texts) in enumerate(indexes.items(), 1):
        files = {}
        for path, text in texts.items():
            files[path] = {"sha": hashlib.sha256(text.encode()).hexdigest(), "size": len(text), "mtimeMs": at}
            (folder / "blobs" / files[path]["sha"]).write_text(text)
        (folder / f"{name.replace('_', '-')}.json").write_text(json.dumps({"at": at, "files": files}))


def test_a_fork_that_only_the_original_recorded_is_rewound_after_an_import(chat):
    fork = chat.ask(write("a", "1")).ask().rewind(2).ask(bash("printf 2 > a; printf 2 > b"))
    fork.preview(2)
    shutil.rmtree(fork.store)
    leave_snapshots(fork, baseline={"a": "1"}, turn_2={"a": "2", "b": "2"})
    with declined("no-snapshot"):
        fork.preview(2)

    assert fork.files("import", fork.id).returncode == 0
    again = fork.rewind(2)
    assert listed(again.outcome["notRestorable"], "reason") == {"b": "unseen"}
    assert (again.texts(), again.remembers()) == ({"a": "1", "b": "2"}, True)


def test_every_key_of_the_originals_config_applies_and_it_can_switch_the_plugin_off(dsh, workspace):
    theirs = {
        "enabled": False,
        "enableGitignore": False,
        "ignoreNames": ["私有"],
        "ignorePatterns": ["*.bak"],
        "trackSizeCap": 5 << 20,
        "blobSizeCap": 1 << 20,
        "maxFiles": 7,
        "maxTotalBlobBytes": 9 << 20,
        "ioConcurrency": 2,
        "cleanupPreviousArtifacts": False,
    }
    (store := dsh.home / "storages" / "recover-context").mkdir(parents=True)
    (store / "config.json").write_text(json.dumps(theirs, ensure_ascii=False), encoding="utf-8")
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
    ours = {row["key"].replace("_", ""): row["value"] for row in json.loads(dsh.cli("config", "--json").stdout)}
    assert {key: ours[key.lower()] for key in theirs} == theirs

    chat = Chat(dsh.install().start(), workspace).ask(write("a"))
    assert (chat.call("state")["reason"]["code"], dsh.bridge()["ui"]) == ("disabled", [])
    with declined("disabled"):
        chat.rewind(1)
    assert (chat.texts(), [file.name for file in store.iterdir()]) == ({"a": "x"}, ["config.json"])
