"""Which commands only read. To take a writer for a reader loses work, so most cases here are near misses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_recovery_core import Reading, read_command
from dsh_recovery_core.commands.walk import MAX_CODE

READERS = r"""
ls -la && cat a.py | head -n 3; sleep 5
cd "$SOMEWHERE" && grep -rn 'rm -rf > x' . 2>/dev/null | sort -u | uniq -c >&2
/usr/bin/wc -l *.py 2>&1 || echo "none: $(pwd)"
nl -ba 测试.py | sed -n '10,20p;/^def w/,/^$/{s|a/w|b|gp}'
sed -e 's/a/b/' -e '$!d' a
awk -F: '/a|b/ && $2 > 3 {print $1 " -> " $2}' a
find . -name '*.py' -not -path './.git/*' -exec grep -l x {} +
find . -type f -print0 | xargs -0 wc -l
LC_ALL=C timeout 5 env GIT_PAGER=cat git -C sub -c color.ui=never --no-pager log --oneline -5
git status -s; git diff HEAD~1 -- a; git stash list; git branch -avv; git tag -l 'v*'; git remote -v
git config user.name; git clean -nd; git apply --check a.patch
gh pr view 3 --json title; gh api repos/a/b --jq .name
for f in a b; do test -f "$f" && tail -1 $f; done
while IFS= read -r line; do printf '%s\n' "$line"; done < list
if [[ a > b ]]; then diff <(sort a) <(sort b); fi
D=src; rg --pretty todo $D
python -m pip list | python3 -m json.tool; kubectl -n a get pods; dpkg -l
bash -lc 'cd src && ls'
command -v rm; python3 --version; pip list; npm ls; tar tzf a.tgz; unzip -l a.zip; gzip -dc a.gz
""".strip().splitlines()

WRITERS = r"""
echo a > f
echo a >> f
ls &> f
ls >& f
ls >| f
ls 2> f
> f
> f ls
cat <> f
exec 3> f
[ a > f ]
{ ls; } > f
ls | tee f
ls > >(tee f)
cat <(rm f)
echo $(rm f)
echo "`rm f`"
echo ${a:-`rm f`}
echo ${a:-$(rm f)}
cat <<< "$(rm f)"
a=$(rm f)
a=(1 $(rm f))
[[ $(rm f) ]]
echo $(( $(rm f) ))
case a in a) rm f;; esac
for a in $(rm f); do ls; done
ls & rm f
! rm f
time rm f
time { rm f; }
ls() { rm f; }; ls
alias ls=rm
trap 'rm f' EXIT
eval ls
source f
./cat f
bin/ls
cat.cmd f
$PROGRAM f
\rm f
r''m f
{rm,f}
command rm -v f
env -S 'rm f'
PAGER=./x git log
LD_PRELOAD=x.so ls
env GIT_EXTERNAL_DIFF=x git diff
export RIPGREP_CONFIG_PATH=x; rg a
PATH=.; ls
read PATH; ls
printf -v PATH .; ls
find . -delete
find . -name a -exec rm {} \;
find . -execdir ./x {} +
find . -exec sed -n p + -i {} \;
find . -exec sh -c 'rm "$1"' _ {} \;
find . -fprint f
find . $MORE
fd -x rm
ls | xargs rm
ls | xargs -I{} sh -c 'cat {}'
ls | xargs sed -n p
ls | xargs timeout
sed -i s/a/b/ f
sed -ni p f
sed s/a/b/ f --in-pl
sed 2>/dev/null -i s/a/b/ f
sed -n p 2>/dev/null -i f
sed -n 'w f' a
sed -n -e '/a/{p;W f' -e '}' a
sed 's/a/b/w f' a
sed 's/a/b/ge' a
sed '1e rm f' a
sed --expr 'w f' a
sed -f script a
sed "s/a/$B/" a
awk '{print > "f"}' a
awk '{printf("%s;", $1) >> $2}' a
awk '{print | "sh"}' a
awk 'BEGIN {system("rm f")}'
awk 'BEGIN {"rm f" | getline}'
awk '/"/ {print > f} /"/' a
awk -i inplace 1 f
awk -f script a
awk "{$CODE}" a
sort -o f a
sort -uof a
sort a --out=f
sort --compress-program=x a
O='-o f'; sort $O a
sort $OPTIONS a
uniq a f
xxd -r a f
tree -o f
rg --pre ./x a
yq -i .a=1 f
time -o f ls
tar xf a.tar
tar tf a.tar --checkpoint-action=exec=x
unzip a.zip
gzip f
sqlite3 db 'select 1'
curl -s localhost
mkdir d
git diff --output=f
git log --output f
git -c core.pager=x log
git -c alias.l='!rm f' l
git grep -Ox a
git branch new
git branch -D old
git tag v1
git stash
git stash -- list
git config user.name x
git remote remove origin
git reflog expire --all
git symbolic-ref HEAD refs/heads/x
git add .
git fetch
gh api -X DELETE repos/a/b
pip --log=f list
go env -w A=b
python -c 'print(1)'
python cat
python -m json.tool a f
python -m pip install a
dpkg -i a.deb
uv run cat a
pytest
ruff check
bash script.sh
bash --rcfile x -c ls
sh -c "$SCRIPT"
cat script | sh
""".strip().splitlines()
WRITERS += ["cat <<E\n$(rm f)\nE", "cat <<E\n `rm f`\nE", "cat <<E > f\na\nE", "cat <<E && rm f\na\nE"]
WRITERS += ["ls\n\\rm f", "ls # a\nrm f", "sed -\\\ni p f", "sed <<E -i p f\na\nE", "sed 'a x\nw f' a"]

POWERSHELL_READERS = r"""
Get-ChildItem -Recurse -Filter *.py | Where-Object { $_.Length -gt 1kb } | Select-Object -First 5 Name, Length
gci $HOME\src 2>$null | % { $_.Name.ToUpper() } | Out-String
Set-Location C:\src; (Get-Content .\a.txt).Count; Start-Sleep 2
$p = 'a.txt'; if (Test-Path $p) { cat $p } else { Write-Host "no $p" }
git log --format=%h -n 3 HEAD~1 -- src 2>&1 && rg -n "a b" src
""".strip().splitlines()

POWERSHELL_WRITERS = r"""
ls > f
ls >f
ls 2>f
ls *>> f
"a" > f
gci | Remove-Item
gci | % Delete
gci | % { $_.Delete() }
gci | % { rm $_ }
(gi f).Delete()
(gi f).IsReadOnly = $true
[IO.File]::WriteAllText("f", "a".Trim())
[IO.StreamWriter]"f"
echo "$(rm f)"
echo (rm f)
echo @(rm f)
echo @{a = rm f}
$a = rm f
${C:\f} = 1
$env:GIT_EXTERNAL_DIFF = "x"; git diff
function ls { rm f }; ls
& { rm f }
& $program
. .\a.ps1
.\ls.ps1
iex "ls"
git diff --output=f
ls | tee f
try { ls } finally { rm f }
cmd /c del f
""".strip().splitlines()


@pytest.mark.parametrize("command", [*READERS, "cat <<'E'\n$(rm f)\nE", "ls \\\n  -l\r\n"])
def test_readers(command):
    assert read_command(command).only_reads


@pytest.mark.parametrize("command", WRITERS)
def test_writers(command):
    assert not read_command(command).only_reads


@pytest.mark.parametrize("command", POWERSHELL_READERS)
def test_powershell_readers(command):
    assert read_command(command, shell="pwsh").only_reads


@pytest.mark.parametrize("command", POWERSHELL_WRITERS)
def test_powershell_writers(command):
    assert not read_command(command, shell="pwsh").only_reads


@pytest.mark.parametrize(
    "command",
    [
        "ls " + "a" * MAX_CODE,
        "(" * 200 + " ls " + ")" * 200 + "; (",
        "echo " + "$(echo " * 200 + ")" * 200,
        "env " * 50 + "ls",
        "echo " + "{a,b}" * 40,
        "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "ls" + "; done" * 9,
        "a=xx; " + "a=$a$a; " * 60,
        "ls 'open",
        "ls \0",
        "echo '<<E'\nrm f\nE",
    ],
    ids=range(10),
)
def test_what_cannot_be_read_may_write_anything(command):
    assert read_command(command) == Reading()


def test_a_shell_with_no_grammar_may_write_anything():
    assert read_command("ls", shell="fish") == Reading()


PIECES = [*"\n\r ;&|!(){}<>$`'\"\\#=~*,测😀\ud800", "<<E", "E", "&&", "if ", "fi", "for a in ", "do ", "done", "a", "-"]
PIECES += [f"{name} " for name in ("cd", "mv", "tar", "sed -i", "find", "-exec", "git", "clone", "sh -c", "ren", "ni")]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["bash", "pwsh"]))
def test_any_text_gets_a_reading(text, shell):
    reading = read_command(text, shell=shell)
    assert not (reading.only_reads and reading.writes)
    assert all(write.path.isprintable() or not text.isprintable() for write in reading.writes)
