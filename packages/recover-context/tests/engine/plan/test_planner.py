"""The planner's rules, case by case, with no disk."""

from stat import S_IFDIR, S_IFLNK

import pytest
from msgspec.structs import replace
from support.planner_world import EDIT, FOLDER, SHELL, SUSPECT, World, file, ignored

from recover_context.engine import Author, Entry, Item, Kind
from recover_context.engine.model.changes import USER, Change, Whose, by_path
from recover_context.engine.plan import units

HUGE = Entry(Kind.TOO_LARGE, 0o100644, 99, 5)
REPOSITORY = Entry(Kind.NEVER_ENTERED)
OPEN_FOLDER = replace(FOLDER, mode=S_IFDIR | 0o777)


def link(target):
    return Entry(Kind.LINK, S_IFLNK | 0o777, 1, 0, target.encode())


@pytest.mark.parametrize(
    ("first", "agents", "users", "row", "result"),
    [
        ("aaa", "Aaa", "AaU", "change merge", file("aaU")),
        ("aaa", "Aaa", file("Aaa", 0o755), "change merge", file("aaa", 0o755)),
        ("aaa", "Aaa", file("AaU", 0o755), "change merge", file("aaU", 0o755)),
        ("aaa", file("aaa", 0o755), file("aaU", 0o755), "change merge", file("aaU")),
        ("aaa", file("Aaa", 0o755), file("aaa", 0o755), "change rewrite", file("aaa")),
        (link("a"), link("b"), link("c"), "conflict same-lines", ...),
        ("aaa", "Aaa", "Uaa", "conflict same-lines", ...),
        ("aaa", "Aaa", None, "conflict deleted-since", ...),
        ("aaa", None, "Uaa", "conflict recreated-since", ...),
        ("aaa", None, FOLDER, "conflict recreated-since", ...),
        (FOLDER, None, "Uaa", "conflict recreated-since", ...),
        (None, "Aaa", "AaU", "conflict created-then-edited", ...),
        ("aaa", "Aaa", link("a"), "conflict kind-changed", ...),
        (link("a"), "Aaa", "AaU", "conflict kind-changed", ...),
        (None, FOLDER, OPEN_FOLDER, "change delete", None),
        (FOLDER, None, OPEN_FOLDER, "kept other-author", ...),
        ("aaa", "Aaa", "aaa", None, ...),
        ("aaa", "Aaa", HUGE, "no too-large", ...),
        (ignored(1, "a"), ignored(2), ignored(3), "conflict ignored-changed", ...),
        (ignored(1, "a"), ignored(2, "b"), ignored(3, "c"), "conflict ignored-changed", ...),
    ],
)
def test_the_agents_change_is_taken_out_of_what_the_user_did_next(first, agents, users, row, result):
    world = World({"f": first}).agent({"f": agents}).user({"f": users})
    assert (world.rows().get("f"), world.writes().get("f", ...)) == (row, result)


def test_changes_on_both_sides_of_the_users_are_taken_back_and_the_move_says_which():
    world = World({"f": "aaaa"}).agent({"f": "Aaaa"}).agent({"f": "ABaa"}).user({"f": "ABUa"}).agent({"f": "ABUC"})
    assert world.draft().moves == [Change(b"f", file("ABUC"), file("aaUa"), (1, 2, 4), named=True)]


def test_an_unbroken_run_of_the_agents_changes_needs_no_merge_between_them():
    world = World({"f": "aaa"}).agent({"f": None}).agent({"f": "Aaa"}).user({"f": "AaU"})
    assert world.writes() == {"f": file("aaU")}


def test_a_change_that_the_user_took_back_already_does_not_hide_an_earlier_one():
    world = World({"f": "aaa"}).agent({"f": "Aaa"}).user({"f": "AaU"}).agent({"f": None}).user({"f": "AaU"})
    assert world.writes() == {"f": file("aaU")}


def test_what_a_rewind_took_back_is_not_taken_back_again_unless_that_was_undone():
    world = World().agent({"f": "A"}).change(Author("rewind"), {"f": None}, reverses=(1,))
    assert world.rows() == {}
    assert world.change(Author("rewind"), {"f": "A"}, reverses=(2,)).rows() == {"f": "change delete"}


def test_scope_everything_goes_back_to_the_first_state_whoever_changed_it():
    world = World({"f": "aaa"}).user({"f": "aaU", "mine": "U"}).agent({"f": "AaU"})
    assert world.draft(everything=True).moves == [
        Change(b"f", file("AaU"), file("aaa"), (1, 2), named=True),
        Change(b"mine", file("U"), None, (1,), named=True),
    ]
    assert [item.author for item in world.draft(everything=True).plan.changes] == [SHELL, USER]


def test_scope_everything_replaces_only_those_ignored_files_that_the_session_left_so():
    world = World().agent({"own": ignored(1), "edited": ignored(1)}).user({"edited": ignored(2), "mine": ignored(1)})
    expected = {"own": "change delete", "edited": "kept other-author", "mine": "kept other-author"}
    assert world.rows(everything=True) == expected


def test_others_changes_are_listed_only_up_to_the_end_of_a_reverted_turn():
    world = World().user({"during": "U"}).user({"after": "U", "during": "V"})
    assert world.rows(listed_until=1) == {"during": "kept other-author"}


def test_an_uncertain_change_is_flagged_even_if_the_user_changed_the_file_afterwards():
    world = World().change(SUSPECT, {"f": "S"}).user({"f": "U"})
    assert world.draft().plan.kept == [
        Item("f", "delete", reason="uncertain", author=Author("uncertain", "concurrent"))
    ]
    assert not world.draft({"include": {"f"}}).moves[0].named


@pytest.mark.parametrize(
    ("author", "first", "now", "row"),
    [
        (SHELL, HUGE, "A", "no too-large"),
        (SHELL, "unstored", "A", "no not-stored"),
        (SHELL, "unstored", file("unstored", 0o755), "change rewrite"),
        (SHELL, ignored(1), None, "no ignored"),
        (SHELL, "a", ignored(1), "change rewrite"),
        (Author("uncertain", "interrupted"), ignored(1), None, "no rescue-lost"),
        (Author("uncertain", "interrupted"), HUGE, None, "no too-large"),
        (Author("uncertain", "capture-gap"), ignored(1), None, "no capture-gap"),
    ],
)
def test_nothing_is_planned_that_needs_content_we_do_not_have(author, first, now, row):
    assert World({"f": first}, unstored={"unstored"}).change(author, {"f": now}, named=True).rows() == {"f": row}


def test_a_marker_concerns_only_the_session_that_caused_it():
    outside = Entry(Kind.OUTSIDE)
    world = World({"/ours": outside, "/theirs": outside}).change(EDIT, {"/ours": outside})
    world.change(Author("agent", "edit", "other", 1), {"/ours": outside, "/theirs": outside})
    assert world.draft().plan.items() == [Item("/ours", reason="outside", author=EDIT)]


def test_the_inside_of_a_version_control_folder_is_skipped_but_its_coming_is_not():
    world = World({"a/.hg": FOLDER}).agent({"a/.hg/x": "A", "a/.hg": REPOSITORY, ".jj": REPOSITORY, ".hgignore": "A"})
    assert world.rows() == {".jj": "no never-entered", ".hgignore": "change delete"}


def test_an_ignored_file_that_comes_into_view_unchanged_is_still_the_agents():
    world = World().agent({"same": ignored(1), "longer": ignored(1)})
    world.tree |= {b"same": file("1234567"), b"longer": file("12345678")}
    assert world.rows() == {"same": "change delete", "longer": "conflict created-then-edited"}


@pytest.mark.parametrize("named", [False, True])
def test_a_move_says_whether_a_call_named_its_path(named):
    assert World().change(SHELL, {"f": "A"}, named=named).draft().moves[0].named == named


def test_a_file_that_a_shell_also_changed_is_marked_as_a_shells():
    world = World().change(EDIT, {"f": "A", "g": "A"}).change(SHELL, {"f": "B"}).change(EDIT, {"f": "C"})
    assert [item.author for item in world.draft().plan.changes] == [SHELL, EDIT]


def test_an_ignored_file_is_asked_about_like_any_other():
    world = World({"env": ignored(1, "a"), "source": "a"})
    world.change(SHELL, {"env": ignored(2), "source": "A", "a.out": "A"}, whose=Whose.UNSURE)
    assert world.rows() == {"env": "conflict unsure", "source": "conflict unsure", "a.out": "change delete"}


def test_a_database_that_a_server_is_writing_is_no_loss_of_the_calls_beside_it():
    torn = Entry(Kind.BEING_WRITTEN, 0o100644, 9, 5)
    world = World({"live.db": "a"}).agent({"live.db": torn, "first": "A"}).agent({"live.db": "b", "second": "A"})
    rows = world.user({"live.db": torn}).rows()
    assert (rows["first"], rows["second"]) == ("change delete", "change delete")


def test_a_database_is_one_question():
    world = World({"a.db": "old"}).change(SHELL, {"a.db": "new", "a.db-wal": "A"}, whose=Whose.UNSURE)
    assert (world.rows(), world.draft().plan.questions[0].paths) == ({"a.db": "conflict unsure"}, ["a.db"])
    assert world.writes({"include": {"a.db"}}) == {"a.db": file("old"), "a.db-wal": None}
    assert world.writes({"exclude": {"a.db"}}) == {}


@pytest.mark.parametrize(
    ("choices", "written"),
    [
        ({}, {"agents"}),
        ({"on_conflict": "keep"}, {"agents"}),
        ({"on_conflict": "overwrite"}, {"agents", "both"}),
        ({"on_conflict": "overwrite", "exclude": {"both"}}, {"agents"}),
        ({"on_conflict": "keep", "include": {"both", "users"}}, {"agents", "both", "users"}),
        ({"include": {"agents", "users"}, "exclude": {"agents", "users"}}, set()),
    ],
)
def test_choices(choices, written):
    world = World().agent({"agents": "A", "both": "A"}).user({"both": "U", "users": "U"})
    draft, rows = world.draft(choices), world.rows(choices)
    assert set(world.writes(choices)) == written
    assert [move.path for move in draft.conflicts] == [b"both"] * (rows["both"] == "conflict created-then-edited")
    assert rows["both"] in (
        "change delete",
        "kept conflict" if "on_conflict" in choices else "conflict created-then-edited",
    )
    assert rows["agents"] in ("change delete", "kept excluded")
    assert len(draft.offers) == 3


@pytest.mark.parametrize(
    ("choices", "written"),
    [
        ({"exclude": {"d"}}, set()),
        ({"exclude": {"./d/"}, "include": {"d/e/agents"}}, {"d/e/agents"}),
        ({"include": {"d"}}, {"d/e/agents", "d/e/users", "d/new", "d/new/users"}),
        ({"include": {"d/"}, "exclude": {"d/e"}}, {"d/new", "d/new/users"}),
        ({"include": {"d/new"}}, {"d/e/agents"}),
        ({"include": {"d/new/"}}, {"d/e/agents", "d/new", "d/new/users"}),
    ],
)
def test_the_most_specific_choice_of_a_folder_decides(choices, written):
    world = World({"d": FOLDER, "d/e": FOLDER}).agent({"d/e/agents": "A"})
    assert set(world.user({"d/e/users": "U", "d/new": FOLDER, "d/new/users": "U"}).writes(choices)) == written


def test_a_folder_goes_only_if_it_is_left_empty():
    world = World({"was-file": "a"}).agent(
        {"d": FOLDER, "d/e": FOLDER, "gone": FOLDER, "gone/f": "A", "was-file": FOLDER}
    )
    world.user({"d/e/mine": "U", "was-file/mine": "U"})
    rows = world.rows()
    assert [rows[path] for path in ("d", "d/e", "gone", "was-file")] == [
        *["kept not-empty"] * 2,
        "change delete",
        "no blocked",
    ]
    assert [item.path for item in world.draft().plan.items() if item.folder] == ["gone", "d", "d/e"]


def test_what_comes_back_gets_its_folders_unless_something_is_in_the_way():
    world = World({"d": FOLDER, "d/f": "a", "l": FOLDER, "l/f": "a"}).agent({"d/f": None, "l/f": None, "x/f": None})
    world.changesets[0].changes[-1] = Change(b"x/f", file("a"), None)
    world.user({"d": None, "l": link("elsewhere")})
    assert world.writes() == {"d": FOLDER, "d/f": file("a"), "x": Entry(Kind.FOLDER, S_IFDIR | 0o755), "x/f": file("a")}
    assert world.rows()["l/f"] == "no blocked"


def test_a_leftover_is_a_file_that_only_eligible_authors_touched_and_goes_only_if_named():
    world = World({"old": "a"}).agent({"junk": "A", "old": "A", "edited": "A", "d": FOLDER, "gone": "A"})
    world.user({"edited": "U", "remade": "U"}).user({"remade": None}).agent({"remade": "A", "gone": None})
    world.agent({"moved": "A"}, older=True).agent({"copied": "A"}, origins=(b"old",))
    world.agent({"maybe": "A"}, whose=Whose.UNSURE)
    first_question = {"earlier": world.changesets, "leaves_leftovers": SHELL.__eq__}
    world.changesets = []
    assert world.draft(**first_question).plan.leftovers == [
        Item(path, "delete", author=SHELL) for path in ("junk", "remade")
    ]
    assert world.draft({"leftovers": {"junk", "remade"}, "exclude": {"junk"}}, **first_question).moves == [
        Change(b"remade", file("A"), None, (4,), named=True)
    ]


# Units


def test_a_database_and_its_side_files_are_one_row():
    world = World({"a.db": "old"}).agent(
        {"a.db": "new", "a.db-wal": "A", "notes": "A", "notes-journal": "A"}, named=False
    )
    assert world.draft().plan.changes[0] == Item("a.db", "rewrite", author=SHELL, unit="database", files=2)
    assert world.draft().moves[:2] == [
        Change(b"a.db", file("new"), file("old"), (1,), named=True),
        Change(b"a.db-wal", file("A"), None, (1,), named=True),
    ]
    assert set(world.rows()) == {"a.db", "notes", "notes-journal"}
    for choices in ({"exclude": {"a.db"}}, {"exclude": {"a.db-wal"}, "include": {"a.db"}}):
        assert set(world.writes(choices)) == {"notes", "notes-journal"}


@pytest.mark.parametrize(
    ("side_file", "state", "row"),
    [
        ("a.db-wal", "w", "kept live-copy"),
        ("a.db-shm", "s", "kept live-copy"),
        ("a.db.wal", "w", "kept live-copy"),
        ("a.db-journal", "j", "no being-written"),
        ("a.db-journal", "", "change rewrite"),
        ("a.db-wal", ignored(1), "no ignored"),
    ],
)
def test_side_files_show_whether_a_database_was_at_rest(side_file, state, row):
    world = World({"a.db": "old", side_file: state}).agent({"a.db": "new", side_file: None})
    assert world.rows() == {"a.db": row}
    assert world.rows(undoing=True) == {"a.db": row if row == "no ignored" else "change rewrite"}


def test_a_database_goes_back_to_just_before_the_session_first_changed_it():
    world = World({"a.db": "old"}).user({"a.db": "one"}).change(SUSPECT, {"a.db-wal": "S"}).agent({"a.db": "two"})
    assert world.rows() == {"a.db": "kept uncertain"}
    assert world.writes({"include": {"a.db"}}) == {"a.db": file("one"), "a.db-wal": None}
    assert world.draft({"include": {"a.db"}}).moves[0].reverses == (3,)
    assert world.writes(everything=True) == {"a.db": file("old"), "a.db-wal": None}


@pytest.mark.parametrize("users", [{"a.db": "AaU"}, {"a.db": "Uaa"}, {"a.db-wal": "U"}])
def test_a_database_is_never_merged(users):
    world = World({"a.db": "aaa"}).agent({"a.db": "Aaa"}).user(users)
    assert world.rows() == {"a.db": "conflict unit-changed"}
    assert world.writes({"on_conflict": "overwrite"})["a.db"] == file("aaa")


def test_a_database_that_only_the_user_changed_is_one_kept_row():
    world = World({"a.db": "old"}).user({"a.db": "new", "a.db-wal": "U"})
    assert (world.rows(), world.rows(listed_until=0)) == ({"a.db": "kept other-author"}, {})


DATA = {"pg": FOLDER, "pg/PG_VERSION": "16", "pg/base": FOLDER, "pg/base/PG_VERSION": "16", "pg/base/1": "old"}


@pytest.mark.parametrize(
    ("more", "agents", "rows"),
    [
        ({}, {"pg/base/1": "new", "pg/2": "A"}, {"pg": "change rewrite"}),
        ({"pg/server.pid": "7"}, {"pg/base/1": "new"}, {"pg": "kept live-copy"}),
        ({}, {"pg/server.pid": "7"}, {"pg": "change rewrite"}),
        ({"pg/big": HUGE}, {"pg/base/1": "new", "pg/big": None}, {"pg": "no unit-incomplete"}),
        ({}, {"pg/PG_VERSION": None, "pg/base/PG_VERSION": None}, {"pg": "change rewrite"}),
        ({}, dict.fromkeys(DATA), dict.fromkeys(DATA, "change create")),
        ({}, {"new": FOLDER, "new/ibdata1": "A"}, {"new": "change delete"}),
        ({}, {"PG_VERSION": "A", "f": "A"}, {"PG_VERSION": "change delete", "f": "change delete"}),
    ],
)
def test_a_database_folder_is_one_row_unless_it_is_wholly_gone(more, agents, rows):
    world = World(DATA | more).agent(agents)
    assert world.rows() == rows
    assert all(item.folder and item.unit == "database" for item in world.draft().plan.items() if len(rows) == 1)


def test_if_one_member_is_blocked_the_whole_unit_is_left():
    world = World(DATA).agent({"pg/base/1": FOLDER, "pg/2": "A", "other": "A"})
    world.tree[b"pg/base/1/unlisted"] = file("U")
    assert (world.rows()["pg"], set(world.writes())) == ("no blocked", {"other"})


def test_an_ignored_folder_is_one_row_for_the_sessions_changes_if_it_was_there_before():
    old = {"d": FOLDER, "d/a": ignored(1, "a"), "d/b": ignored(1)}
    world = World(old, ignored_folder="d").agent({"d/a": None, "d/new": ignored(1)}).user({"d/mine": ignored(1)})
    assert world.rows() == {"d": "change rewrite", "d/mine": "kept other-author"}
    assert world.draft().plan.changes == [Item("d", "rewrite", True, author=SHELL, unit="folder", files=2)]
    assert world.agent({"d/b": None}).rows() == {"d": "no unit-incomplete", "d/mine": "kept other-author"}
    emptied = World(old, ignored_folder="d").agent({"d/a": None, "d/b": None})
    assert emptied.rows() == {"d/a": "change create", "d/b": "no ignored"}
    made = World(ignored_folder="d").agent({"d": FOLDER, "d/a": ignored(1)})
    assert made.rows() == {"d": "change delete", "d/a": "change delete"}


def test_a_database_in_an_ignored_folder_joins_it_once_anything_else_there_changes():
    world = World({"d": FOLDER, "d/a.db": "old"}, ignored_folder="d").agent({"d/a.db": "new"})
    assert world.rows() == {"d/a.db": "change rewrite"}
    assert world.agent({"d/new": "A"}).rows() == {"d": "change rewrite"}


@pytest.mark.parametrize("hazard", [{"open_files": {"d/a.db": "read"}}, {"others": {"d/a.db"}}])
def test_a_database_in_use_holds_back_the_ignored_folder_that_it_is_part_of(hazard):
    world = World({"d": FOLDER, "d/a.db": "old"}, ignored_folder="d", **hazard).agent({"d/a.db": "new", "d/new": "A"})
    assert (set(world.rows()), world.writes()) == ({"d"}, {})


def test_a_checkout_stays_with_the_ignore_file_that_came_with_it():
    made = {"w": FOLDER, "w/.gitignore": "*", "w/c": FOLDER, "w/c/.git": REPOSITORY, "w/c/f": "A", "w/other": "A"}
    made |= {"w/c/sub": FOLDER, "w/c/sub/.git": REPOSITORY, "old/.git": REPOSITORY, "old/f": "A", "old/.gitignore": "A"}
    world = World({"old": FOLDER}).agent(made)
    assert set(world.writes()) == {"w/other", "old/f", "old/.gitignore"}
    assert Item("w/c", None, True, "checkout", SHELL, "folder", 4) in world.draft().plan.not_restorable


def test_hard_links_follow_the_name_that_the_session_wrote():
    world = World(
        {"a": "old", "b": "old", "c": "own", "x": "old", "y": "old"}, linked=[("a", "b", "c", "new"), ("x", "y")]
    )
    world.agent({"b": "new", "c": "new", "new": "new"}).user({"a": "new", "x": "U", "y": "U"})
    assert world.writes() == {"a": file("old"), "b": file("old"), "c": file("own"), "new": None}
    assert [(item.path, item.unit) for item in world.draft().plan.changes] == [
        ("b", "links"),
        ("c", None),
        ("new", None),
    ]
    assert [(item.path, item.unit) for item in world.draft().plan.kept] == [("x", None), ("y", None)]


# In use


def test_what_is_in_use_is_kept_or_in_an_undo_a_conflict():
    states = dict.fromkeys(["written", "read", "read.db", "foreign", "foreign.db", "freed", "deleted"], "old")
    held = {"written": "write", "read": "read", "read.db": "read", "deleted": "write"}
    world = World(states, open_files=held, others={"foreign", "foreign.db"})
    world.agent(dict.fromkeys(states, "new") | {"deleted": None})
    left = {"written": "in-use", "read.db": "in-use", "freed": "in-use", "foreign.db": "other-owner"}
    for group, undoing in (("kept", False), ("conflict", True)):
        rows = world.rows(previewed={b"freed"}, undoing=undoing)
        assert {path: row for path, row in rows.items() if "change" not in row} == {
            path: f"{group} {reason}" for path, reason in left.items()
        }
    assert world.draft().in_use == [b"read.db", b"written"]


def test_a_row_that_is_left_anyway_keeps_its_reason_and_names_the_process():
    world = (
        World({"huge": HUGE}, open_files={"huge": "write", "mine": "write"}).agent({"huge": "A"}).user({"mine": "U"})
    )
    assert world.rows() == {"huge": "no too-large", "mine": "kept other-author"}
    assert [item.holders for item in world.draft().plan.items()] == [("7 (mine)",), ("7 (huge)",)]


def test_a_conflict_in_use_is_kept_and_names_its_process():
    world = World(open_files={"log": "write"}).agent({"log": "A"}).user({"log": "AU"})
    assert world.draft().plan.kept == [Item("log", "delete", reason="in-use", author=SHELL, holders=("7 (log)",))]


def test_an_ignored_folder_is_in_use_if_any_file_in_it_is_even_one_that_did_not_change():
    world = World({"d": FOLDER}, ignored_folder="d", open_files={"d": "write"}).agent({"d/new": ignored(1)})
    assert world.rows() == {"d": "kept in-use"}


def test_a_folder_is_not_in_use_for_the_sake_of_one_file_in_it():
    assert World(open_files={"d": "write"}).agent({"d": FOLDER}).rows() == {"d": "change delete"}


def test_a_file_that_is_kept_for_another_reason_still_counts_as_in_use():
    world = World(open_files={"f": "write"}).change(SUSPECT, {"f": "S"})
    assert world.rows() == {"f": "kept in-use"}


# Rows, and how moves fit together


def test_every_row_names_the_author_that_it_is_about():
    world = World({"a.db": "old", "env": ignored(1, "a")}).agent({"both": "A", "a.db": "new", "env": ignored(2)})
    world.user({"both": "U", "a.db": "own", "env": ignored(3), "mine": "U"}).change(SHELL, {"mine": "A"})
    authors = {item.path: item.author for item in world.change(SHELL, {"mine": "U"}).draft().plan.items()}
    assert authors == {"both": SHELL, "a.db": SHELL, "env": SHELL, "mine": USER}


def test_a_file_that_is_older_than_its_command_is_a_question():
    world = World().agent({"f": "A"}, older=True).agent({"f": "B"})
    assert (world.rows(), world.draft().plan.questions[0].only_copies) == ({"f": "conflict unsure"}, ["f"])


def test_what_cannot_be_restored_has_no_diff_on_offer():
    assert World({"f": HUGE}).agent({"f": None}).draft().offers == []


def test_a_folder_stays_if_something_comes_back_into_it():
    world = World({"d": FOLDER, "d/f": "a"}).user({"d/f": None, "d": None}).agent({"d": FOLDER})
    assert world.writes({"include": {"d/f"}}) == {"d/f": file("a")}


def test_a_folder_that_only_changed_its_mode_goes_back_although_it_is_full():
    assert World({"d": FOLDER, "d/f": "a"}).agent({"d": OPEN_FOLDER}).writes() == {"d": FOLDER}


def test_a_folder_is_not_made_for_a_file_that_is_kept_or_where_a_file_stands():
    world = World({"d": FOLDER, "d/f": "a"}).user({"d/f": None, "d": None})
    assert world.writes() == {}
    assert world.agent({"d": "A"}).rows({"include": {"d/f"}})["d/f"] == "no blocked"


def test_a_database_whose_main_file_did_not_change_is_still_a_row_under_its_name():
    world = World({"a.db": "old", "d": FOLDER}).agent({"a.db-wal": "A", "a.db-shm": "A", "d-wal": "A"})
    assert world.draft().plan.changes[0] == Item("a.db", "rewrite", author=SHELL, unit="database", files=2)
    assert (set(world.writes({"exclude": {"a.db"}})), world.rows()["d-wal"]) == ({"d-wal"}, "change delete")
    assert set(world.writes({"exclude": {"a.db-shm"}, "include": {"a.db"}})) == {"d-wal"}


def test_the_side_files_of_a_deleted_database_come_back_with_it():
    world = World({"a.db": "old", "a.db-journal": ""}).agent({"a.db": None, "a.db-journal": None})
    assert world.rows() == {"a.db": "change create"}
    assert units.database_paths(by_path(world.changesets), world) == {b"a.db", b"a.db-journal"}


def test_a_conflict_in_a_database_holds_back_the_ignored_folder_around_it():
    world = World({"d": FOLDER, "d/a.db": "old"}, ignored_folder="d").agent({"d/a.db": "new", "d/new": "A"})
    assert world.user({"d/a.db-wal": "U"}).rows() == {"d": "conflict unit-changed"}


def test_a_database_folder_is_a_change_even_if_a_folder_in_it_has_to_stay():
    world = World().agent({"pg": FOLDER, "pg/PG_VERSION": "16"})
    world.tree[b"pg/unlisted"] = file("U")
    assert (world.rows(), world.writes()) == ({"pg": "change delete"}, {"pg/PG_VERSION": None})


def test_hard_links_get_one_merged_content_and_a_lone_name_is_no_unit():
    world = World({"a": "aaa", "b": "aaa", "c": "old"}, linked=[("a", "b"), ("c", "elsewhere")])
    world.agent({"a": "Aaa", "c": "new"}).user({"b": "Aaa"}).user({"a": "AaU", "b": "AaU"})
    assert world.writes() == {"a": file("aaU"), "b": file("aaU"), "c": file("old")}
    assert [item.unit for item in world.draft().plan.changes] == ["links", None]


def test_a_link_whose_old_content_is_missing_does_not_join_the_others():
    world = World({"a": "old", "b": "lost"}, linked=[("a", "b")], unstored={"lost"}).agent({"a": "new"})
    assert world.user({"b": "new"}).rows() == {"a": "change rewrite", "b": "kept other-author"}
