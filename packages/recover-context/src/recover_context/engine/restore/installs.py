"""Which install commands a plan calls for. A restore takes back a lock file, but never the installed packages."""

from collections.abc import Callable, Iterable, Iterator

from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, display, is_outside, join, parents, split
from recover_context.engine.model.plans import Install

_UNKNOWN = (Kind.UNSEEN, Kind.UNREADABLE, Kind.OUTSIDE)
_NODE, _PYTHON = (b"node_modules",), (b".venv", b"venv")
# For each kind of project: the folders that its packages go into, its manifest, and each file that says what to install
# with its command. The first of those files that is there counts.
_PROJECTS = (
    (
        _NODE,
        b"package.json",
        {
            b"pnpm-lock.yaml": "pnpm install",
            b"yarn.lock": "yarn install",
            b"bun.lock": "bun install",
            b"bun.lockb": "bun install",
            b"deno.lock": "deno install",
            b"npm-shrinkwrap.json": "npm install",
            b"package-lock.json": "npm install",
            b"package.json": "npm install",
        },
    ),
    (
        _PYTHON,
        b"pyproject.toml",
        {
            b"uv.lock": "uv sync",
            b"poetry.lock": "poetry install",
            b"pdm.lock": "pdm sync",
            b"pixi.lock": "pixi install",
            b"Pipfile.lock": "pipenv sync",
            b"requirements.txt": "pip install -r requirements.txt",
            b"environment.yml": "conda env update --prune -f environment.yml",
            b"pyproject.toml": "pip install -e .",
        },
    ),
    ((), b"", {b"requirements-dev.txt": "pip install -r requirements-dev.txt"}),
    ((), b"", {b"composer.lock": "composer install"}),
    ((), b"", {b"Gemfile.lock": "bundle install"}),
    ((), b"", {b"Podfile.lock": "pod install"}),
    ((), b"", {b"mix.lock": "mix deps.get"}),
    ((), b"", {b"pubspec.lock": "dart pub get"}),
    ((), b"", {b"renv.lock": "Rscript -e 'renv::restore()'"}),
)
_INSTALLED_FROM = {name for _, _, commands in _PROJECTS for name in commands}


def installs(
    moves: Iterable[Change], out_of_step: Iterable[bytes], present: Callable[[bytes], Entry | None]
) -> list[Install]:
    """`out_of_step` are the dependency folders whose packages changed in the turns that go back.

    A manifest holds more than dependencies, so a change to it alone says nothing.
    """
    after = {move.path: move.after for move in moves}

    def exists(path: bytes) -> bool:
        entry = after[path] if path in after else present(path)
        return entry is not None and entry.kind not in _UNKNOWN

    def calls(path: bytes, *, changed_packages: bool) -> Iterator[Install]:
        folder, name = split(path)
        for homes, manifest, commands in _PROJECTS:
            if name not in (homes if changed_packages else commands.keys() - {manifest}):
                continue
            if homes is _NODE and not changed_packages and not exists(join(folder, homes[0])):
                continue  # nothing is installed. Other kinds may keep their packages outside the project.
            above = [] if is_outside(path) else [*parents(folder), b""]  # a monorepo has one lock file
            way = [folder, *above] if changed_packages else [folder]
            locks = [(each, lock) for each in way for lock in commands if lock != manifest]
            for each, lock in [*locks, *[(folder, manifest)] * changed_packages]:
                if exists(join(each, lock)):
                    yield Install(display(join(each, lock)), display(each) or ".", commands[lock])
                    break

    lists = (path for path in after if split(path)[1] in _INSTALLED_FROM)
    found = [each for path in lists for each in calls(path, changed_packages=False)]
    found += [each for path in out_of_step for each in calls(path, changed_packages=True)]
    return sorted(set(found), key=lambda each: each.path)
