"""How often a rewind of ordinary work asks a question: real projects and tools, on real dsh with the default config."""

import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from dsh_recovery_core.testing import Dsh, ScriptedModel, script


def write(path, content):
    return [{"tool": "write", "input": {"file_path": path, "content": content}}]


def edit(path, old, new):
    change = {"file_path": path, "old_string": old, "new_string": new}
    return [{"tool": "read", "input": {"file_path": path, "limit": 5}}, {"tool": "edit", "input": change}]


def run(command):
    return [{"tool": "bash", "input": {"command": command, "description": "A step", "timeoutMs": 300_000}}]


INIT = "tabulate/__init__.py"
PYTEST = "uv run --no-project pytest -q test/test_input.py test/test_output.py"
PYTHON = [
    run("ls; git log --oneline | head; grep -n 'def tabulate' -r tabulate"),
    run("uv venv -q && uv pip install -q -e . pytest pytest-cov ruff black mypy wcwidth"),
    run(PYTEST),
    edit(INIT, "MIN_PADDING = 2", "MIN_PADDING = 3") + run(f"{PYTEST} | tail -5"),
    run(f"sed -i 's/MIN_PADDING = 3/MIN_PADDING = 2/' {INIT} && {PYTEST}"),
    write("tabulate/units.py", "def kib( n ):\n    return n/1024\n"),
    write("test/test_units.py", "from tabulate.units import kib\ndef test_kib(): assert kib(2048)==2\n")
    + run(".venv/bin/pytest -q test/test_units.py"),
    run(".venv/bin/ruff format tabulate test"),
    run(".venv/bin/ruff check --fix --select I,UP . ; .venv/bin/pytest -q test/test_units.py"),
    run("source .venv/bin/activate && black -q -l 100 ."),
    run(".venv/bin/python -m mypy tabulate/units.py --follow-imports=skip"),
    run(f"{PYTEST} --cov=tabulate --cov-report=xml --cov-report=html"),
    run("git checkout -q -b units && git add -A && git commit -qm 'Add units'"),
    run("uv build -q"),
    run("mkdir -p third_party && tar xzf dist/*.tar.gz -C third_party"),
    run("rm -rf third_party build dist htmlcov"),
    run("git mv tabulate/units.py tabulate/sizes.py && sed -i 's/tabulate.units/tabulate.sizes/' test/test_units.py"),
    run(
        "cat > demo.py <<'EOF'\nfrom tabulate import tabulate\nprint(tabulate([[1, 2]]))\nEOF\n.venv/bin/python demo.py"
    ),
    run("python3 -c \"import pathlib; p = pathlib.Path('demo.py'); p.write_text(p.read_text().replace('2', '3'))\""),
    run("uv pip freeze > requirements-dev.txt"),
    run("uv add -q --dev hypothesis"),
    run("git stash -q && .venv/bin/pytest -q test/test_input.py; git stash pop -q"),
    run(f"{PYTEST} --junitxml=report.xml > test-output.txt 2>&1"),
    run("git add -A && git commit -qm 'Rename units' && git status -s"),
]
TAPE = "npx tape 'test/*.js' | tail -5"
JAVASCRIPT = [
    run("cat package.json; wc -l index.js test/*.js"),
    run("npm pkg delete devDependencies scripts && npm install --silent -D tape"),
    run(f"npm pkg set scripts.test='tape test/*.js' scripts.format='prettier --write test' && {TAPE}"),
    edit("index.js", "function hasKey", "function ownsKey") + run("npm test 2>&1 | tail"),
    run("sed -i 's/hasKey/ownsKey/g' index.js && npm test | tail -4"),
    run("npm install --silent -D prettier esbuild typescript c8"),
    run("npx prettier --write index.js"),
    run("npm run --silent format"),
    write("lib/flags.js", "exports.isFlag = (text) => text.startsWith('-')\n"),
    write("test/flags.js", "require('tape')('flag', (t) => { t.ok(require('../lib/flags').isFlag('-a')); t.end() })\n")
    + run(TAPE),
    run("npx prettier --write . && npm test | tail -3"),
    run("npx c8 --reporter=lcov npm test | tail -3"),
    run("npx esbuild index.js --bundle --minify --outfile=dist/index.js"),
    run("npx tsc index.js --allowJs --declaration --emitDeclarationOnly --outDir dist/types"),
    run("git checkout -q -b flags; git add -A; git commit -qm 'Add flags'"),
    run("npm pack --silent"),
    run("tar xzf minimist-*.tgz && mv package vendor && rm minimist-*.tgz"),
    run("rm -rf vendor node_modules dist && npm ci --silent"),
    run("mkdir -p src && mv lib/flags.js src/ && sed -i 's#lib/flags#src/flags#' test/flags.js && " + TAPE),
    run("node -e \"require('fs').appendFileSync('README.md', '\\nFlags.\\n')\""),
    run("npm uninstall --silent esbuild"),
    run("npm version minor --no-git-tag-version"),
    run("cp example/parse.js example/flags.js && node example/flags.js -a b"),
    run("git commit -qam 'Move flags' && git log --oneline"),
]
PROJECTS = {
    "tabulate 0.9.0": (
        "uv tool run pip download -q --no-deps --no-binary tabulate tabulate==0.9.0",
        ".venv/\n__pycache__/\n*.egg-info/\nbuild/\ndist/\nhtmlcov/\n.coverage\ntabulate/version.py\n",
        PYTHON,
    ),
    "minimist 1.2.8": ("npm pack --silent minimist@1.2.8", "node_modules/\ncoverage/\ndist/\n", JAVASCRIPT),
}


def fetch(command, ignored, folder):
    folder.mkdir()
    subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(next(folder.iterdir())) as archive:
        archive.extractall(folder, filter="data")
    root = next(each for each in folder.iterdir() if each.is_dir())
    (root / ".gitignore").write_text(ignored)
    identity = "git config user.name t; git config user.email t@example.com"
    subprocess.run(f"git init -q; {identity}; git add -A; git commit -qm start", shell=True, cwd=root, check=True)
    return root


def main():
    asked = total = 0
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model, Dsh(Path(scratch, "home"), model) as dsh:
        dsh.timeout = 300
        dsh.env.pop("VIRTUAL_ENV", None)
        dsh.install().start()
        for name, (download, ignored, turns) in PROJECTS.items():
            session = dsh.create_session(fetch(download, ignored, Path(scratch, name.split()[0])))
            for number, steps in enumerate(turns, 1):
                started = time.monotonic()
                dsh.prompt(session, f"{name}, turn {number} {script(*steps)}")
                dsh.wait_idle(session)
                plan = dsh.call("recover-context/preview", sessionId=session, turn=number, git="if-safe")
                waiting = [item["path"] for item in plan["conflicts"]]
                asked, total = asked + bool(waiting), total + 1
                last = steps[-1]["input"].get("command", steps[-1]["tool"]).splitlines()[0]
                counts = ", ".join(f"{len(plan[each])} {each}" for each in ("changes", "kept", "notRestorable"))
                print(
                    f"{time.monotonic() - started:5.1f} s  {last[:70]:70}  {counts}",
                    f"ASKS {waiting[:4]}" * bool(waiting),
                )
    print(f"{asked} of {total} turns asked a question.")


if __name__ == "__main__":
    main()
