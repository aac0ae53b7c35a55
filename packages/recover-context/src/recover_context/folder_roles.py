"""What a file or folder is for, going by its name. To treat a new name as a cache, say, add it to `_TABLE`."""

import re
from enum import Enum, IntEnum, auto
from fnmatch import translate
from functools import lru_cache

CACHE_TAG = b"CACHEDIR.TAG"


class Role(IntEnum):
    """A folder passes its role on to all below it. Of several roles on one path, the first here counts."""

    VERSION_CONTROL = auto()
    DEPENDENCIES = auto()
    EDITOR_SETTINGS = auto()
    CACHE = auto()
    BUILD_OUTPUT = auto()
    LOG = auto()


class _Scan(Enum):
    SKIPS = auto()  # an untracked folder is never entered, whatever the config says
    IGNORES = auto()  # on the default list of `ignore_names`
    STORES = auto()  # like any other path, unless an ignore rule covers it


# A name that ends in `?` is one that people also give to their own work. It counts only where it is ignored.
_TABLE = (
    (Role.DEPENDENCIES, _Scan.SKIPS, "node_modules .pnpm-store .venv venv?"),
    (Role.DEPENDENCIES, _Scan.STORES, ".terraform"),
    (Role.EDITOR_SETTINGS, _Scan.IGNORES, ".idea .vscode"),
    (Role.CACHE, _Scan.SKIPS, "__pycache__ .cache? .turbo"),
    (Role.CACHE, _Scan.IGNORES, ".mypy_cache .pytest_cache .DS_Store"),
    (Role.CACHE, _Scan.STORES, "*.pyc *.pyo .ruff_cache .hypothesis .tox .nox .pytype .dmypy.json .testmondata"),
    (Role.CACHE, _Scan.STORES, ".eslintcache .stylelintcache *.tsbuildinfo .parcel-cache .svelte-kit .vite .swc"),
    (Role.CACHE, _Scan.STORES, ".sass-cache .nyc_output .gradle .kotlin .bloop"),
    (Role.BUILD_OUTPUT, _Scan.IGNORES, "dist? build? target? coverage? .next .nuxt"),
    (Role.BUILD_OUTPUT, _Scan.STORES, "*.egg-info .eggs .coverage .coverage.*.* htmlcov coverage.xml junit.xml"),
    (Role.BUILD_OUTPUT, _Scan.STORES, "lcov.info lcov-report coverage-final.json playwright-report test-results?"),
    (Role.BUILD_OUTPUT, _Scan.STORES, ".docusaurus storybook-static _build? *.profraw cover.out coverage.out *.test?"),
    (Role.BUILD_OUTPUT, _Scan.STORES, "bin? *.class *.o? *.so? *.pyd? version.py? _version.py?"),
    (Role.LOG, _Scan.STORES, "*.log? nohup.out npm-debug.log* yarn-error.log hs_err_pid*.log"),
)
_VERSION_CONTROL = frozenset(  # in lower case
    b".git .jj .hg .sl .svn .bzr _darcs .pijul .fslckout _fossil_ _mtn .bk .dolt .repo .osc .plastic $tf .got".split()
)
# In these, `build` or `coverage` is a package. Only Gradle's layout, in a module called `lib`, says otherwise.
_SOURCE_FOLDERS = frozenset(b"src lib internal pkg cmd include scripts tools".split())
_GRADLE_OUTPUT = re.compile(rb"build/(classes|generated|kotlin|libs|reports|resources|test-results|tmp)(/|\Z)")


def _names(*scans: _Scan) -> list[str]:
    return [name.rstrip("?") for _, scan, names in _TABLE if scan in scans for name in names.split()]


IGNORED_NAMES = (".git", *_names(_Scan.SKIPS, _Scan.IGNORES))
SKIPPED_FOLDERS = frozenset(name.encode() for name in _names(_Scan.SKIPS))
# The first that matches counts, so the certain names come first.
_NAMES = sorted((name.endswith("?"), role, name.rstrip("?")) for role, _, names in _TABLE for name in names.split())
_MATCH = re.compile("|".join(f"{translate(name)}()" for _, _, name in _NAMES).encode()).match


def role_of(path: bytes, *, ignored: bool = False, tagged: bool = False) -> Role | None:
    """None for whatever may be a person's work. `Index.role_of` knows the two facts, for a path that exists.

    `ignored` says that the path is untracked and ignored, and `tagged` that it lies in a folder with a `CACHE_TAG`.
    """
    roles, in_source, names = [Role.CACHE] * tagged, False, path.split(b"/")
    for depth, name in enumerate(names):
        role, doubtful = _look_up(name)
        if doubtful and in_source and b"." not in name:
            role = role if _GRADLE_OUTPUT.match(b"/".join(names[depth:])) else None
        if role and (ignored or not doubtful):
            roles.append(role)
        in_source |= name in _SOURCE_FOLDERS
    return min(roles, default=None)


def is_version_control(name: bytes) -> bool:
    """Such a file or folder holds a system's own state, which only that system can change safely."""
    return name.lower() in _VERSION_CONTROL or name == b"CVS"


@lru_cache(maxsize=256)  # the folders on the way are the same for many paths
def _look_up(name: bytes) -> tuple[Role | None, bool]:
    if is_version_control(name):
        return Role.VERSION_CONTROL, False
    if (found := _MATCH(name)) is None or found.lastindex is None:
        return None, False
    doubtful, role, _ = _NAMES[found.lastindex - 1]
    return role, doubtful
