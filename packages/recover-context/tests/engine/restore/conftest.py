import shutil
import subprocess

import pytest
from support.git_bench import HISTORY
from support.platform_limits import needs


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    needs("git")
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(f"git init -q --template=; {HISTORY}", shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture
def repo(bench, template):
    shutil.copytree(template, bench.root, dirs_exist_ok=True)
    return bench
