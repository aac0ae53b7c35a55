"""Git, GitHub's `gh`, and the other version control systems."""

import re
from collections.abc import Iterable

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.rule import Rule, Target, Targets, count, operands, transfer
from dsh_recovery_core.commands.values import How
from dsh_recovery_core.commands.words import UNKNOWN, wild


def _each(program: str, verbs: str) -> str:
    return ",".join(f"{name} {verb.strip()}" for name in program.split() for verb in verbs.split(","))


def _git(verbs: str) -> str:
    return _each("git", verbs)


def _pathspecs(words: Iterable[str], how: How) -> Iterable[Target]:
    """Git expands a quoted pattern itself, at any depth. A word that starts with `:` has a syntax of its own."""
    for word in words:
        pattern = wild(word if "/" in word else f"**/{word}") if "*" in word else word
        yield Target(UNKNOWN if word.startswith(":") else pattern, how)


def _paths(how: How) -> Targets:
    return lambda arguments: _pathspecs(arguments.after_dashes or arguments.operands, how)


def _checks_out_paths(arguments: Arguments) -> bool:
    """Without `--`, only the disk could tell a path from a branch. But no branch has a name such as `.` or `*.py`."""
    if arguments.has("-b -B --orphan --detach -t --track"):
        return False
    no_branch = any(re.search(r"(?:^|/)\.|/$|[*\x04]", word) for word in arguments.operands)
    return bool(arguments.after_dashes) or len(arguments.operands) > 1 or no_branch or arguments.has("--ours --theirs")


def _checked_out(arguments: Arguments) -> Iterable[Target]:
    words = arguments.operands
    # The first of several may be a commit.
    starts_with_commit = len(words) > 1 and not re.search(r"\.[A-Za-z]\w*$|^\.|/$", words[0])
    return _pathspecs(arguments.after_dashes or words[starts_with_commit:], "rewrite")


def _perhaps_a_file(arguments: Arguments) -> Iterable[Target]:
    return [Target(word, "rewrite") for word in arguments.operands if re.search(r"\.[A-Za-z]\w*$", word)]


def _cleaned(arguments: Arguments) -> Iterable[Target]:
    return [each._replace(only_untracked=True) for each in _pathspecs(arguments.operands or ["."], "delete")]


def _cloned(arguments: Arguments) -> Iterable[Target]:
    source, *named = arguments.operands
    name = re.split(r"[/:]", source.rstrip("/"))[-1].removesuffix(".git")
    return [Target(named[0] if named else name, "unpack")]


def _lists(verb: str, options: str) -> Rule:
    """`git branch` and `git tag` list when they are given no name, or an option that selects."""
    selects = "-l --list --contains --no-contains --merged --no-merged --points-at"
    allowed = f"{selects} {options} --sort --format --color --no-color --column -i"
    return Rule(
        _git(verb),
        when=lambda arguments: arguments.has_only(allowed) and (not arguments.operands or arguments.has(selects)),
        valued="--sort --format",
    )


def _is_reconfigured(arguments: Arguments) -> bool:
    """Many settings name a program that git then runs."""
    harmless = re.compile(r"(?i)(?:color\.[\w.]+|core\.quotepath|safe\.directory|user\.\w+)=.*|core\.pager=(?:cat)?")
    others = arguments.has("--config-env --exec-path --work-tree -p --paginate")
    return others or not all(map(harmless.fullmatch, arguments.values("-c")))


_RUNS_MORE = "--ext-diff --open-files-in-pager --upload-pack --exec"
_CLONE_OPTIONS = "-b --branch --depth -o --origin -c --config --filter --reference -j"
_OTHERS = "hg sl jj svn bzr brz darcs pijul fossil"

RULES = (
    Rule(
        "git",
        valued="-c --git-dir --work-tree --namespace --config-env",
        chdir="-C",
        unsafe=_is_reconfigured,
        open=True,
        slow=True,
    ),
    Rule(
        _git("diff, log, show, whatchanged, shortlog, blame, annotate, diff-tree, diff-index, diff-files, range-diff"),
        outputs="--output",
        unsafe=_RUNS_MORE,
    ),
    Rule(_git("rev-list, stash list, stash show, reflog show"), outputs="--output", unsafe=_RUNS_MORE),
    Rule(_git("grep"), valued="-e", unsafe=f"-O {_RUNS_MORE}"),
    Rule(_git("ls-remote"), unsafe=f"-u {_RUNS_MORE}", slow=True),
    Rule(
        _git(
            "status, rev-parse, ls-files, ls-tree, cat-file, describe, merge-base, name-rev, show-ref, show-branch, "
            "for-each-ref, check-ignore, check-attr, count-objects, cherry, version, var, worktree list, "
            "submodule status, remote get-url, remote show, config get, config list, lfs ls-files, bisect log"
        )
    ),
    Rule(_git("reflog, remote"), when=count(0, 0), outputs="--output"),
    Rule(_git("symbolic-ref"), when=count(1, 1), unsafe="-d --delete"),
    Rule(_git("config"), when="--get --get-all --get-regexp -l --list", valued="-f --file"),
    Rule(_git("config"), when=lambda a: a.has_only("--global --local") and ["." in x for x in a.operands] == [True]),
    Rule(_git("config"), outputs="-f --file", unsafe="--global --system -e --edit", changes=True),
    _lists("branch", "-a -r -v --all --remotes --verbose --show-current"),
    Rule(_git("branch"), when="-m -M --move", moves="head branches"),
    Rule(_git("branch"), moves="branches"),
    _lists("tag", "-n"),
    Rule(_git("tag"), moves="tags"),
    Rule(_git("add, stage, update-index"), moves="index"),
    # Hooks run with a commit, a push and a checkout, and may write anything.
    Rule(_git("commit"), moves="commit index", open=True, slow=True),
    Rule(_git("push"), open=True, slow=True),
    Rule(_git("fetch"), when=lambda a: any(":" in word for word in a.operands[1:]), moves="branches tags", slow=True),
    Rule(_git("fetch, remote update"), moves="tags", slow=True),
    Rule(_git("pull"), moves="commit index tags", marks="tree", slow=True),
    Rule(_git("merge, cherry-pick, revert, am"), moves="commit index", marks="tree"),
    Rule(_git("rebase"), moves="commit head branches index", marks="tree", slow=True),
    Rule(_git("reset"), when="--hard --merge --keep", moves="commit index", marks="tree"),
    Rule(
        _git("reset"), when=lambda a: bool(a.after_dashes) or a.operands[:1] in ((), ("HEAD",), (".",)), moves="index"
    ),
    Rule(_git("reset"), moves="commit index"),
    Rule(_git("checkout"), when=_checks_out_paths, targets=_checked_out, moves="index"),
    Rule(_git("checkout, switch"), when="-B -C --force-create", moves="commit head branches index", marks="tree"),
    Rule(_git("checkout"), targets=_perhaps_a_file, valued="-b -B", moves="head branches index", marks="tree"),
    Rule(_git("switch, bisect"), moves="head branches index", marks="tree"),
    Rule("gh pr checkout", moves="commit head branches index", marks="tree", slow=True),
    Rule("gh api", when=lambda a: a.has_only("-q --jq -H --paginate"), valued="-q --jq -H", slow=True),
    Rule(
        _git("restore"), when=lambda a: a.has("-S --staged") and not a.has("-W --worktree"), valued="-s", moves="index"
    ),
    Rule(
        _git("restore"), valued="-s --source", unsafe="--pathspec-from-file", targets=_paths("rewrite"), moves="index"
    ),
    Rule(_git("rm"), when="--cached -n --dry-run", moves="index"),
    Rule(_git("rm"), unsafe="--pathspec-from-file", targets=_paths("delete"), moves="index"),
    Rule(_git("mv"), targets=transfer("move"), moves="index"),
    Rule(_git("clean"), when="-n --dry-run", valued="-e --exclude"),
    Rule(_git("clean"), valued="-e --exclude", targets=_cleaned),
    Rule(_git("stash drop, stash clear, stash store"), moves="stash"),
    Rule(_git("stash branch"), moves="stash head branches index", marks="tree"),
    Rule(_git("stash apply"), moves="index", marks="tree"),
    Rule(_git("stash"), valued="-m --message", moves="stash index", marks="tree"),
    Rule(_git("apply"), when=lambda a: a.has("--check --stat --numstat --summary") and not a.has("--apply")),
    Rule(_git("apply, read-tree, checkout-index, sparse-checkout, submodule"), moves="index", marks="tree"),
    Rule(_git("update-ref, symbolic-ref"), moves="commit head branches tags stash"),
    Rule(_git("filter-branch, filter-repo"), moves="commit branches tags index", marks="tree", slow=True),
    Rule(_git("init"), moves="head", changes=True),
    Rule(_git("remote, gc, prune, repack, reflog, notes, worktree prune"), changes=True),
    Rule(_git("clone") + ",gh repo clone", when=count(1), valued=_CLONE_OPTIONS, targets=_cloned, slow=True),
    Rule(_git("worktree add"), valued="-b -B", targets=operands("unpack", 0, 1), moves="branches"),
    Rule(_git("worktree remove"), targets=operands("delete")),
    Rule(_git("archive"), outputs="-o --output", unsafe="--remote --exec"),
    Rule("gh", valued="-R --repo", open=True, slow=True),
    Rule("gh pr merge", when="-d --delete-branch", moves="commit head branches index", marks="tree", slow=True),
    Rule("gh repo sync", moves="commit branches index", marks="tree", slow=True),
    Rule(
        _each("gh", "pr view, pr list, pr diff, pr status, pr checks, issue view, issue list, run view, run list")
        + ","
        + _each("gh", "run watch, repo view, release view, release list, workflow list, auth status, search"),
        unsafe="-w --web",
        slow=True,
    ),
    Rule(
        _each("hg sl svn", "status, st, diff, log, cat, blame, annotate, info"),
        unsafe="--config --diff-cmd -o --output",
    ),
    Rule(_each(_OTHERS, "commit, ci, record, amend, shelve, new"), marks="commits", open=True),
    Rule(_each(_OTHERS, "unshelve") + ",fossil stash pop", marks="unshelves", open=True),
    Rule(
        _OTHERS.replace(" ", ","),
        valued="-R --repository --config",
        unsafe="--config",
        chdir="--cwd",
        open=True,
        slow=True,
    ),
)
