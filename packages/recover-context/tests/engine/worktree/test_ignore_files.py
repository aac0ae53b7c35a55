"""Ignore files mean to us what they mean to git and to Mercurial."""

import pytest
from support.real_programs import require

from recover_context.engine import Kind


def ignored(bench):
    bench.workspace.capture()
    with bench.workspace.access.reading() as store:
        return {path.decode() for path, entry in store.index.load().walk() if entry.kind is Kind.IGNORED}


@pytest.mark.parametrize("line", ["//", "///", "//a", "a//", "a//b", "*//", "**//b"])
def test_a_line_with_an_empty_name_matches_nothing(bench, line):
    bench.git_init()
    bench.write(".gitignore", f"{line}\n")
    bench.write("a/b")
    bench.sh("! git check-ignore a/b")
    assert ignored(bench) == set()


@pytest.mark.parametrize("top", [".", "nested", ".."])
def test_what_mercurial_ignores_is_not_stored(bench, top):
    require("hg")
    inside = "nested/" * (top == "nested")
    here = {"..": "work/"}.get(top, "")
    bench.sh(f"hg init {top}")
    rules = f"\\.pem$\nsyntax: glob\nkey.bin\n密钥*\nprivate\ninclude:{here}more\nsubinclude:{here}sub/rules\n"
    bench.write(f"{top}/.hgignore", rules)
    bench.write(f"{inside}more", "^.*included$\n")
    bench.write(f"{inside}sub/rules", "^local$\n")
    secret = {inside + name for name in ("key.bin", "d/a.pem", "密钥.txt", "private/a", "included", "sub/local")}
    for name in (*secret, f"{inside}tracked.pem", f"{inside}private/tracked", f"{inside}local"):
        bench.write(name)
    bench.sh(f"cd ./{inside} && hg add tracked.pem private/tracked")
    assert ignored(bench) == secret
    bench.sh(f"cd ./{inside} && hg add key.bin && echo 'new$' >> more && touch new")
    assert ignored(bench) == secret - {f"{inside}key.bin"} | {f"{inside}new"}


def test_asking_mercurial_runs_nothing_that_the_repository_configures(bench):
    require("hg")
    bench.sh("hg init")
    bench.write(".hgignore", "key.bin\n")
    bench.write("key.bin")
    bench.write("extension.py", f"open({str(bench.root / 'ran')!r}, 'w').close()\n")
    hooks = "".join(f"pre-{command} = touch ran\n" for command in ("debugignore", "files", "version"))
    bench.write(".hg/hgrc", f"[extensions]\nmine = {bench.root / 'extension.py'}\n[hooks]\n{hooks}")
    before = bench.tree()
    assert ignored(bench) == {"key.bin"}
    assert bench.tree() == before
    bench.sh("hg status && test -e ran")


def test_a_malformed_hgignore_leaves_the_last_rules_in_force(bench):
    require("hg")
    bench.sh("hg init")
    bench.write(".hgignore", "key\n")
    assert ignored(bench) == set()
    bench.write(".hgignore", "key\n*(\n")
    bench.write("key")
    assert ignored(bench) == {"key"}
