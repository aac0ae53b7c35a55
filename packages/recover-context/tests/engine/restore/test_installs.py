"""A rewind never takes back installed packages, so it says how to."""

import pytest

from recover_context.dsh import notes

NODE, VENV = "node_modules/left-pad", ".venv/lib/python3.12/site-packages/six-1.dist-info"
CASES = {  # the files before, those that the agent writes, and the advice
    "npm": (["package.json", "package-lock.json", NODE], ["package.json", "package-lock.json"], {".": "npm install"}),
    "in a subfolder": (["web/yarn.lock", f"web/{NODE}"], ["web/yarn.lock"], {"web": "yarn install"}),
    "bun": (["bun.lock", "package.json", NODE], ["bun.lock"], {".": "bun install"}),
    "a monorepo": (["pnpm-lock.yaml", "a/package.json", f"a/{NODE}"], ["a/node_modules/new"], {".": "pnpm install"}),
    "no lock file": (["package.json", NODE], ["package.json", "node_modules/new"], {".": "npm install"}),
    "the agent's own lock file": (["package.json", NODE], ["yarn.lock", "node_modules/new"], {".": "npm install"}),
    "uv": (["uv.lock", "requirements.txt", VENV], ["uv.lock", "requirements.txt"], {".": "uv sync"}),
    "packages kept elsewhere": (["api/poetry.lock"], ["api/poetry.lock"], {"api": "poetry install"}),
    "pip": (["requirements.txt", VENV], [f"{VENV}2"], {".": "pip install -r requirements.txt"}),
    "only a script": (["package.json", "package-lock.json", NODE], ["package.json"], {}),
    "only a linter's settings": (["pyproject.toml", "uv.lock", VENV], ["pyproject.toml"], {}),
    "nothing installed": (["package-lock.json"], ["package-lock.json"], {}),
    "a whole new project": (["readme"], ["package.json", "package-lock.json", NODE], {}),
}


def upgrade(bench, before, written):
    for path in before:
        bench.write(path, "old")
    with bench.turn(1), bench.tool(command="./upgrade"):
        for path in written:
            bench.write(path, "newer")


@pytest.mark.parametrize("case", CASES)
def test_the_command_goes_by_the_lock_file_that_is_left(bench, case):
    before, written, expected = CASES[case]
    upgrade(bench, before, written)
    plan = bench.rewind(1, on_conflict="overwrite")
    assert [(each.folder, each.command) for each in plan.installs] == list(expected.items())


def test_the_model_is_told_and_an_undo_advises_again(bench):
    upgrade(bench, *CASES["in a subfolder"][:2])
    for plan in (bench.rewind(1, on_conflict="overwrite"), bench.undo()):
        assert "Run `yarn install` in web." in notes.with_installs("", "en", plan)
