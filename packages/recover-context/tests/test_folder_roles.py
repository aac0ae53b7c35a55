import pytest

from recover_context.config import Config
from recover_context.folder_roles import Role, role_of


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (Role.CACHE, "a/__pycache__/a.pyc .mypy_cache/3.12/a.json .eslintcache web/tsconfig.tsbuildinfo .gradle/8/a"),
        (Role.BUILD_OUTPUT, ".coverage .coverage.host.12.X1 htmlcov/index.html src/a.egg-info/PKG-INFO cover.out"),
        (Role.DEPENDENCIES, "node_modules/a/dist/a.js .venv/lib/__pycache__/a.pyc"),
        (Role.VERSION_CONTROL, ".git/logs/a.log sub/.HG/store CVS/Root"),
        (Role.EDITOR_SETTINGS, ".vscode/settings.json"),
    ],
)
def test_a_name_that_only_tools_use_has_its_role_anywhere(role, paths):
    assert {role_of(path.encode(), ignored=ignored) for path in paths.split() for ignored in (False, True)} == {role}


@pytest.mark.parametrize(
    "path",
    ["build/lib/a.py", "web/dist/a.js", "target/debug/a", "coverage/a.json", "lib/build/libs/a.jar", "src/run.log"],
)
def test_a_name_that_people_use_too_counts_only_where_it_is_ignored(path):
    assert role_of(path.encode()) is None
    assert role_of(path.encode(), ignored=True) in (Role.BUILD_OUTPUT, Role.LOG)


@pytest.mark.parametrize(
    "path",
    [
        "src/build/a.py",
        "lib/coverage/a.js",
        "src/bin/a.rs",
        ".coveragerc",
        "build.rs",
        ".env",
        "out/results.csv",
        "a.test.js",
    ],
)
def test_a_persons_work_has_no_role_even_where_it_is_ignored(path):
    assert role_of(path.encode(), ignored=True) is None


def test_a_tag_makes_a_cache_of_anything_but_dependencies():
    assert role_of(b"scratch/a", tagged=True) is Role.CACHE
    assert role_of(b".venv/a", tagged=True) is Role.DEPENDENCIES


def test_the_names_that_are_ignored_by_default():
    expected = """.git node_modules .pnpm-store .venv venv __pycache__ dist build .next .nuxt .idea .vscode .mypy_cache
    .pytest_cache .DS_Store coverage .turbo .cache target"""
    assert set(Config().ignore_names) == set(expected.split())
