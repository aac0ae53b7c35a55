"""Programs that run another command."""

from collections.abc import Iterable

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.rule import Rule, rest
from dsh_recovery_core.commands.words import UNKNOWN, Words

NODE_OPTIONS = "-F --filter --workspace --package -p"
NODE_FOLDERS = "-C --dir! --cwd --prefix"
_NODE_TOOLS = ("prettier", "eslint", "biome", "stylelint", "rimraf", "vitest", "jest", "mocha", "playwright", "cypress")
_UV_OPTIONS = (
    "--project --package --group --only-group --no-group --extra --no-extra --python -p --env-file --from "
    "--with -w --with-editable --with-requirements --index --default-index --index-url -i --extra-index-url "
    "--resolution --cache-dir --color"
)


def _script(arguments: Arguments) -> Iterable[Words]:
    return [(word if "/" in word else f"./{word}", *arguments.operands[1:]) for word in arguments.operands[:1]]


def _xargs(arguments: Arguments) -> Iterable[Words]:
    words = arguments.operands or ("echo",)
    for slot in arguments.values("-I -i --replace -J"):
        return [tuple(word.replace(slot or "{}", UNKNOWN) for word in words)]
    return [(*words, UNKNOWN)]


RULES = (
    Rule("command", when="-v -V", launches=lambda arguments: []),
    Rule("command, builtin, exec, setsid", valued="-a", launches=rest()),
    Rule("env", valued="-u --unset", chdir="-C --chdir", unsafe="-S --split-string -P", launches=rest()),
    Rule("time", valued="-f --format", outputs="-o --output", launches=rest()),
    Rule("timeout, gtimeout", valued="-k -s --kill-after --signal", launches=rest(1)),
    Rule("nice, ionice", valued="-n -c --adjustment", launches=rest()),
    Rule("stdbuf", valued="-i -o -e", launches=rest()),
    Rule("nohup", files="nohup.out", launches=rest()),
    Rule("sudo, doas", valued="-u -g -p --user --group", chdir="-D --chdir", unsafe="-e --edit -i -s", launches=rest()),
    Rule("xargs", valued="-I -J -n -P -L -d -s -a -E -i? -l? -e? --max-args --max-procs --delimiter", launches=_xargs),
    # These may install something first, or leave reports.
    Rule("uv run", valued=_UV_OPTIONS, chdir="--directory", files="uv.lock", open=True, launches=rest()),
    Rule("uvx, uv tool run", valued=_UV_OPTIONS, chdir="--directory", open=True, launches=rest()),
    Rule("uv", valued=_UV_OPTIONS, chdir="--directory", open=True, slow=True),
    Rule(
        "npx, bunx, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x",
        valued=NODE_OPTIONS,
        chdir=NODE_FOLDERS,
        open=True,
        launches=rest(),
    ),
    Rule("npm exec", valued=f"{NODE_OPTIONS} -w", chdir=NODE_FOLDERS, open=True, launches=rest()),
    Rule(
        "poetry run, pipenv run, pdm run, hatch run, rye run, pipx run, pixi run",
        valued="-e -C",
        open=True,
        launches=rest(),
    ),
    Rule("conda run, mamba run, micromamba run", valued="-n -p --name --prefix", open=True, launches=rest()),
    Rule("bundle exec, composer exec, cross-env", open=True, launches=rest()),
    Rule("xvfb-run", valued="-s -n", open=True, launches=rest()),
    Rule("nyc, c8", valued="-r --reporter", open=True, launches=rest()),
    Rule("coverage run", valued="--source --rcfile --include --omit", open=True, launches=rest()),
    Rule(
        "python",
        when=lambda arguments: (
            arguments.options == (("-m", ""),) and arguments.operands[:1] in (("pip",), ("json.tool",))
        ),
        launches=rest(),
    ),
    Rule("python", when="-m", valued="-W -X", open=True, launches=rest()),
    Rule("python, bash, sh", when="-c", valued="-W -X", open=True, slow=True, launches=lambda arguments: []),
    Rule("node, php", when="-e -p --eval --print", open=True, slow=True, launches=lambda arguments: []),
    Rule(
        "python, node, php, bash, sh", valued="-W -X -d -r --require --import", open=True, slow=True, launches=_script
    ),
    Rule(
        "pnpm, yarn, bun",
        when=lambda arguments: "".join(arguments.operands[:1]) in _NODE_TOOLS,
        valued=NODE_OPTIONS,
        chdir=NODE_FOLDERS,
        open=True,
        launches=rest(),
    ),
)
