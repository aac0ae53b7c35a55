"""Which paths a command writes, when it writes them, and what it does to version control."""

import shutil
import subprocess

import pytest

from dsh_recovery_core import read_command


def told(command, shell="bash"):
    """Each write as `how path<sources`, and `?` if the command may write more."""
    reading = read_command(command, shell=shell)
    writes = ["<".join((f"{each.how} {each.path}", *each.sources)) for each in reading.writes]
    return ", ".join(writes + ["?"] * (not reading.complete))


def rows(table):
    return [tuple(cell.strip() for cell in line.split(" => ")) for line in table.strip().splitlines()]


BASH = r"""
cd a && rm -rf b ../c "/x/y z" => delete a/b, delete c, delete /x/y z
rm ~/d "$HOME/e" '~' => delete ~/d, delete ~/e, delete ./~
cd .. && rm -rf project => delete ../project
(cd a; touch b); touch c; cd; touch d => write a/b, write c, write ~/d
pushd a; touch b; popd; touch c => write a/b, write c
if test -d a; then cd a; fi; rm b /c => delete /c, ?
cd "$X" && rm a => ?
D=out; for f in a b; do echo > "$D/$f.txt"; done => write out/a.txt, write out/b.txt
D=a; read D; rm $D => ?
rm -f a.{js,css} $X 2>/dev/null b => delete a.js, delete a.css, delete b, ?
mv a b dir => move dir<a<b, delete a, delete b
cp -a ~/papers sorted && rm -rf ~/papers => copy sorted<~/papers, delete ~/papers
cp -t dir a => copy dir<a
sed -n 1,5p .env; python3 tests/test_slow.py => ?
sed -i.bak -e s/a/b/ a => write a, copy a.bak<a
sed -i '' 's/one/unshelve later/' a.py => write a.py
perl -pi -e s/a/b/ a => write a, ?
find src -name '*.py' -exec sed -i s/a/b/ {} + => rewrite src/**/*.py
find build -type f -delete => delete build
sudo env -C a timeout 5 bash -c 'cd b; rm c' => delete a/b/c
./install a b => ?
tar czf backup.tgz data && rm -r data => pack backup.tgz<data, delete data
tar -xzf lib.tgz -C vendor => unpack vendor<lib.tgz
unzip -q a.zip; zip -r b c => unpack .<a.zip, pack b.zip<c
gzip a => pack a.gz<a, delete a
rsync -a --delete src/ dst => copy dst<src, delete dst
curl -sSLo a https://example.com/b => write a, ?
dd if=a of=b; truncate -s 0 c => write b, write c
sqlite3 db 'delete from t' => write db, write db-wal, write db-shm, write db-journal
uv run ruff format src => write uv.lock, rewrite src, ?
python -m black -l 100 . => rewrite ., ?
pnpm prettier --write 'src/**/*.ts' => rewrite src/**/*.ts, ?
prettier --check .; black --check .; eslint . => ?
npm install left-pad => write package.json, write package-lock.json, ?
npm --prefix web install => write web/package-lock.json, ?
python -m pytest -q --junitxml=r.xml tests; gcc -O2 a.c -o app => write r.xml, write app, ?
npm ci; npm test; npm i -g x; pip install x => ?
cargo add serde => write Cargo.toml, write Cargo.lock, ?
git checkout -- a; git checkout HEAD~1 b; git -C c restore . => rewrite a, rewrite b, rewrite c
git restore --staged a; git rm --cached a; git rm -r b => delete b
git mv a b => move b<a, delete a
git clone --depth 1 https://example.com/a/b.git => unpack b
"""

POWERSHELL = r"""
Remove-Item -Recurse -Force a, "b c", .\d\*.txt => delete a, delete b c, delete d/*.txt
cd src; del -Path:a -ErrorAction SilentlyContinue; rm ~\b; ri $HOME\c => delete src/a, delete ~/b, delete ~/c
$f = 'C:\x\a.txt'; Set-Content -Encoding utf8 $f "text" => write C:/x/a.txt
"a" | Out-File -FilePath b; ls >> c => write b, write c
Copy-Item a -Dest b; Move-Item c d => copy b<a, move d<c, delete c
Rename-Item src\a b => move src/b<src/a, delete src/a
New-Item -ItemType Directory d; ni -Path d -Name f => write d/f
Expand-Archive a.zip out; Compress-Archive -Path b -DestinationPath c.zip => unpack out<a.zip, pack c.zip<b
Remove-Item Env:A; Remove-Item a -WhatIf => ?
git checkout -- a => rewrite a
"""


@pytest.mark.parametrize(("command", "writes"), rows(BASH))
def test_bash(command, writes):
    assert told(command) == writes


@pytest.mark.parametrize(("command", "writes"), rows(POWERSHELL))
def test_powershell(command, writes):
    assert told(command, "pwsh") == writes


def test_only_an_unquoted_wildcard_makes_a_pattern():
    writes = read_command("rm *.log '*.txt' '[id]'/*").writes
    assert [(each.path, each.glob) for each in writes] == [("*.log", True), ("*.txt", False), ("[[]id]/*", True)]


def test_a_long_here_document_is_read():
    body = "if (a | b) { `c` }\n" * 10_000
    assert told(f"cat > a <<'EOF'\n{body}EOF\nrm b") == "write a, delete b"
    assert told(f"@'\n{body}'@ | Set-Content a", "pwsh") == "write a"


def test_git_clean_spares_tracked_files():
    assert [(each.path, each.only_untracked) for each in read_command("git clean -fdx").writes] == [(".", True)]


@pytest.mark.parametrize(
    ("command", "early"),
    [
        ("sed -i s/a/b/ a.py && pytest", True),
        ("cat > a.py <<'E'\nx\nE\nsleep 9", True),
        ("sed -i s/a/b/ a.py", False),
        ("pytest > out.txt; sleep 1", False),
        ("pytest | tee out.txt; sleep 1", False),
        ("{ echo; pytest; } > out.txt", False),
        ("bash -c 'echo; pytest' > out.txt", False),
        ("exec > out.txt; pytest", False),
        ("sleep 1; touch a; pytest", False),
        ("touch a & pytest", False),
        ("while true; do touch a; sleep 1; done", False),
    ],
)
def test_early(command, early):
    assert [each.early for each in read_command(command).writes] == [early]


@pytest.mark.parametrize(
    ("command", "expected"),
    rows("""
pytest -q; git status -s; git diff; git stash list; ./release.sh; echo git commit => -
git add -A && git commit -m 'git tag' => commit index
git checkout -b new => branches head index tree
gh pr checkout 3 => branches commit head index tree
git branch -D old; git tag v1 => branches tags
git stash pop => index stash tree
git reset --hard HEAD~1 => commit index tree
git reset --soft HEAD~1 => commit index
git reset => index
git apply a.patch => index tree
hg commit -m a => commits
hg unshelve => unshelves
hg log -k commit; sed -i s/a/unshelve/ b => -
"""),
)
def test_version_control(command, expected):
    reading = read_command(command)
    flags = {"tree": reading.git_rewrites_tree, "commits": reading.commits_elsewhere, "unshelves": reading.unshelves}
    assert (" ".join(sorted([*reading.git_moves, *filter(flags.get, flags)])) or "-") == expected


def test_folders():
    assert read_command("cd ../api && make; git -C /x status").folders == ("../api", "/x")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "command",
    [
        "cd d && sed -i.bak s/1/2/ c; cd - >/dev/null; mv a d",
        'X="a b"; rm $X; echo >"$X"',
        "for f in a b; do cp $f $f.old; done; : > d/'c'",
        "tar czf t.tgz d && rm -r d && gzip a",
        "cat <<E | sort -o a - b 2>e\nx\nE",
        "cd d | true; uniq a \\\n  new",
    ],
)
def test_bash_changes_only_what_a_complete_reading_names(command, tmp_path):
    def contents():
        return {(path, path.read_bytes()) for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "d").mkdir()
    for name in ("a", "b", "d/c"):
        (tmp_path / name).write_text("1\n")
    before = contents()
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True)
    changed = {path for path, _ in before ^ contents()}
    reading = read_command(command)
    assert reading.complete
    assert changed
    assert all(any(path.is_relative_to(tmp_path / each.path) for each in reading.writes) for path in changed)
