"""Formatters, package managers, and the reports and products of test runners and compilers."""

from collections.abc import Iterable
from dataclasses import replace

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.programs.wrappers import NODE_FOLDERS, NODE_OPTIONS
from dsh_recovery_core.commands.rule import Rule, Target, count
from dsh_recovery_core.commands.words import wild

_VALUED = (
    "--config --line-length --target-version --select --ignore --extend-select --exclude --extend-exclude --profile "
    "--ext --ignore-path --ignore-pattern --log-level --parser --plugin --rule --max-warnings --format --edition "
    "--package --manifest-path --output-format --max-line-length --print-width --tab-width --style --only"
)
_ONLY_CHECKS = "--check --check-only --diff --dry-run --verify-no-changes --test"


def _formatted(arguments: Arguments) -> Iterable[Target]:
    # Formatters expand a quoted pattern themselves, and Go's `./...` is a folder with all below it.
    words = [wild(word) if "*" in word else word.removesuffix("...") or "." for word in arguments.operands]
    return [Target(word, "rewrite") for word in words or ["."]]


def _formatter(names: str, when: str = "", valued: str = "", style: str = "gnu") -> tuple[Rule, ...]:
    """`when` is the option with which it writes. Even a check can leave a cache, or load the project's own code."""
    valued = f"{_VALUED} {valued}"
    checks = Rule(names, when=_ONLY_CHECKS, valued=valued, style=style, open=True)
    return checks, Rule(names, when=when, valued=valued, style=style, targets=_formatted, open=True)


def _manager(programs: str, verbs: str, files: str, *, valued: str = "", chdir: str = "", least: int = 0) -> Rule:
    names = ",".join(f"{program} {verb.strip()}" for program in programs.split() for verb in verbs.split(","))
    return Rule(names, when=count(least), valued=valued, chdir=chdir, files=files, open=True, slow=True)


def _node(program: str, lock: str) -> tuple[Rule, ...]:
    valued = f"{NODE_OPTIONS} -w" if program == "npm" else NODE_OPTIONS
    changing = "install, i, add, remove, rm, uninstall, un, update, up, upgrade"
    untouched = "-g --global --no-save --dry-run --frozen-lockfile --immutable"
    return (
        Rule(_manager(program, changing, "").names, when=untouched, valued=valued, open=True, slow=True),
        replace(
            _manager(program, changing, f"{wild('**')}/package.json {lock}", valued=valued, chdir=NODE_FOLDERS),
            when=lambda arguments: bool(arguments.operands and any(arguments.values("-F --filter -w --workspace"))),
        ),
        _manager(program, changing, f"package.json {lock}", valued=valued, chdir=NODE_FOLDERS, least=1),
        _manager(program, "update, up, upgrade, init, audit fix, pkg set", f"package.json {lock}", chdir=NODE_FOLDERS),
        _manager(program, "install, i, dedupe, prune", lock, valued=valued, chdir=NODE_FOLDERS),
        Rule(program, valued=valued, chdir=NODE_FOLDERS, open=True, slow=True),
    )


RULES = (
    *_formatter(
        "black, isort, ruff format, pyupgrade, rustfmt, deno fmt, dart format, zig fmt, stylua", valued="-l -t"
    ),
    *_formatter("cargo fmt, go fmt, mix format, terraform fmt, taplo fmt, swiftformat, pint", valued="-p"),
    *_formatter("dotnet format, php-cs-fixer fix, dprint fmt, mdformat"),
    *_formatter(
        "ruff check, ruff, eslint, stylelint, oxlint, markdownlint, golangci-lint run", "--fix --fix-only", "-c -f"
    ),
    *_formatter("prettier, biome format, biome check, biome lint", "--write -w --fix --apply"),
    *_formatter("gofmt, goimports, gofumpt, shfmt", "-w", "-i -r -local", "go"),
    *_formatter("clang-format, autopep8, yapf, autoflake", "-i --in-place", style="go"),
    *_formatter("rubocop, standardrb", "-a -A --autocorrect --autocorrect-all --fix", "-c"),
    *_formatter("cargo clippy", "--fix", "-p"),
    *_formatter("ktlint", "-F"),
    Rule("pytest", outputs="--junitxml --junit-xml --html --log-file --report-log", open=True, slow=True),
    Rule("jest, vitest, esbuild", outputs="--outputFile --outfile", open=True, slow=True),
    Rule("cc, gcc, g++, clang, clang++, rustc", outputs="-o", open=True, slow=True),
    Rule("go build, go test", style="go", outputs="-o -coverprofile", open=True, slow=True),
    Rule("yarn", when=count(0, 0), chdir=NODE_FOLDERS, files="yarn.lock", open=True, slow=True),
    *_node("npm", "package-lock.json"),
    *_node("pnpm", "pnpm-lock.yaml"),
    *_node("yarn", "yarn.lock"),
    *_node("bun", "bun.lock bun.lockb"),
    _manager("uv", "add, remove, init", "pyproject.toml uv.lock", chdir="--directory --project"),
    _manager("uv", "lock, sync", "uv.lock", chdir="--directory --project"),
    _manager("poetry", "add, remove, init", "pyproject.toml poetry.lock", chdir="-C --directory"),
    _manager("poetry", "lock, update, install", "poetry.lock", chdir="-C --directory"),
    _manager("pdm", "add, remove, update", "pyproject.toml pdm.lock"),
    _manager("pdm", "lock, install", "pdm.lock"),
    _manager("pipenv", "install, uninstall, update, lock", "Pipfile Pipfile.lock"),
    _manager("pixi", "add, remove", "pixi.toml pixi.lock"),
    _manager("cargo", "add, remove, rm, init", "Cargo.toml Cargo.lock"),
    _manager("cargo", "update, generate-lockfile, fetch, build, check, test, run, clippy", "Cargo.lock"),
    _manager("go", "get, mod tidy, mod init, mod edit, mod download", "go.mod go.sum", chdir="-C"),
    _manager("bundle", "add, remove", "Gemfile Gemfile.lock"),
    _manager("bundle", "install, update, lock", "Gemfile.lock"),
    _manager("composer", "require, remove", "composer.json composer.lock", chdir="-d --working-dir"),
    _manager("composer", "install, update", "composer.lock", chdir="-d --working-dir"),
    _manager("dart flutter", "pub add, pub remove", "pubspec.yaml pubspec.lock"),
    _manager("dart flutter", "pub get, pub upgrade", "pubspec.lock"),
    _manager("mix", "deps.get, deps.update", "mix.lock"),
    _manager("deno", "add, remove", "deno.json deno.lock"),
    _manager("dotnet", "add, remove", wild("*.csproj")),
    _manager("swift", "package resolve, package update", "Package.resolved"),
    _manager("pod", "install, update", "Podfile.lock"),
    Rule("pip list, pip show, pip freeze, pip check", unsafe="--log --log-file --python"),
    Rule("npm ls, npm list, npm view, npm info, npm why, npm root, npm outdated, npm config get, npm pkg get"),
    Rule("pnpm ls, pnpm list, pnpm why, uv pip list, uv pip show, uv pip freeze, conda list, conda env list, gem list"),
    Rule("go version, go doc, go env", style="go", unsafe="-w -u"),
)
