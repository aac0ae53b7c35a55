"""History in the web UI. Judged by the files and by what the model is sent."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.rewind_scene import bash, edit, read, running_dsh, write
from support.rewind_ui import scene, scene_in, shared_tab

__all__ = ["scene", "scene_in", "shared_tab"]  # fixtures

PRICES = "def total(prices, discount=0):\n    subtotal = sum(prices)\n    return round(subtotal * (1 - discount), 2)\n"
TEST = "import unittest, cart\nclass T(unittest.TestCase):\n    def test(self): assert cart.total([8], 0.5) == 4\n"
TESTS = bash("python -B -m unittest")


@pytest.fixture(scope="module")
def shared_dsh(tmp_path_factory):
    """With checkpoint-resume, which recognises test runs."""
    with running_dsh(tmp_path_factory.mktemp("history"), DSH_RECOVERY_DISABLE="interrupted-resume") as dsh:
        yield dsh


def work(scene):
    scene.ask("Write a shopping cart with tests", write("cart.py", PRICES), write("test_cart.py", TEST), TESTS)
    scene.put({"NOTES.md": "mine\n"})
    steps = [read("cart.py"), write("tax.py", "RATE = 0.2\n"), edit("cart.py", "(1 - discount)", "(1 + discount)")]
    scene.ask("Add sales tax to the total", *steps, bash("rm NOTES.md; python -B -m unittest"))


def test_from_a_step_one_can_restore_a_file_revert_and_rewind(scene):
    work(scene)
    scene.open("Shopping cart")
    scene.press("History")
    expect(scene.group("Turn 1")).to_contain_text("Passed, now outdated")  # by NOTES.md
    expect(scene.group("Turn 1")).to_contain_text("Your edits")
    expect(scene.group("Turn 2").get_by_role("listitem", name="Step 4")).to_contain_text("Tests failed")
    scene.button("Changes to cart.py").click()
    expect(scene.dialog.locator(".rewind-line.rewind-add")).to_contain_text("(1 + discount)")
    scene.group("Turn 1").get_by_role("button", expanded=False).click()
    expect(scene.row("You edited")).to_contain_text("NOTES.md")
    scene.group("Turn 2").scroll_into_view_if_needed()
    scene.ui.picture("history")

    scene.button("Restore NOTES.md to before step 4 of turn 2").click()
    scene.button("Cancel").click()  # History comes back
    expect(scene.group("Turn 2").get_by_role("listitem", name="Step 4")).to_be_focused()
    scene.button("Restore cart.py to before step 3 of turn 2").click()
    expect(scene.row("cart.py")).to_be_visible()
    scene.confirm()
    assert scene.files() == {"cart.py": PRICES, "test_cart.py": TEST, "tax.py": "RATE = 0.2\n"}
    expect(scene.bar("undo")).to_contain_text("Restored cart.py to before step 3 of turn 2.")

    scene.press("History")
    scene.button("Revert step 4 of turn 2").click()
    expect(scene.row("NOTES.md")).to_be_visible()
    scene.confirm("Revert")
    expect(scene.bar("undo")).to_contain_text("step 4 of turn 2")
    assert sorted(scene.files()) == ["NOTES.md", "cart.py", "tax.py", "test_cart.py"]
    scene.undo()
    expect(scene.bar("redo")).to_contain_text("revert of step 4 of turn 2 was undone. Earlier: Restored cart.py")
    expect(scene.bar("undo")).to_have_count(0)
    scene.bar("redo").get_by_role("button", name="Undo that too").click()
    expect(scene.bar("redo")).to_contain_text("The restore of cart.py to before step 3 of turn 2 was undone.")
    assert "(1 + discount)" in scene.files()["cart.py"]

    scene.press("History")
    scene.button("Rewind to before step 2 of turn 2").click()
    expect(scene.row("tax.py")).to_be_visible()
    scene.confirm()
    expect(scene.bar("undo")).to_contain_text("Rewound to before step 2 of turn 2")
    expect(scene.composer).to_have_text("")
    assert sorted(scene.files()) == ["NOTES.md", "cart.py", "test_cart.py"]
    assert scene.send("Use a table") == [
        "Write a shopping cart with tests",
        "Add sales tax to the total",
        "Use a table",
    ]
    assert "RATE = 0.2" not in json.dumps(scene.request("Use a table")["messages"])

    scene.press("History", 1)
    scene.button("Read").click()
    expect(scene.group("Turn 2")).to_contain_text("tax.py")
    expect(scene.button("Revert turn 2")).to_have_count(0)
    scene.button("Back to this session").click()
    expect(scene.group("Turn 2").get_by_role("listitem", name="Step 2")).to_have_count(0)

    scene.dialog.get_by_role("tab", name="Attempts").click()
    first = scene.group("Attempt 1")
    expect(first).to_contain_text(re.compile("tests failed.*Add sales tax"))
    scene.button("Compare").click()
    scene.button("Changes to tax.py").click()
    expect(first).to_contain_text("+RATE = 0.2")
    scene.button("Switch").click()
    expect(scene.row("tax.py")).to_contain_text("Bring back")
    scene.confirm("Switch")
    expect(scene.ui.questions.last).to_contain_text("Add sales tax")
    assert (sorted(scene.files()), scene.archived) == (["cart.py", "tax.py", "test_cart.py"], False)


def test_hunks_search_marks_and_green_in_chinese_on_a_dark_phone(scene):
    def lines(*changed):
        return "".join("x\n" if n in changed else f"{n}\n" for n in range(1, 31))

    scene.put({"a": lines(), "cart.py": PRICES, "test_cart.py": TEST})
    many = bash("mkdir gen && cd gen && touch $(seq 100 160) && test -e 这个文件并不存在所以这条很长的命令会失败")
    hunks = bash("sed -i -E 's/^(2|15|28)$/x/' a")
    scene.ask("修改", TESTS, hunks, many, bash("rm cart.py"), TESTS)
    scene.open(locale="zh-CN", dark=True)
    scene.page.set_viewport_size({"width": 390, "height": 700})

    scene.press("历史记录")
    expect(scene.dialog.get_by_role("listitem", name="第 3 步")).to_contain_text("失败")
    scene.button("另有 11 个").click()
    expect(scene.button("gen/160 的改动")).to_be_attached()
    scene.button("首次失败").press("Enter")
    expect(scene.dialog.get_by_role("listitem", name="第 5 步")).to_be_focused()
    scene.keys.press("ArrowUp")
    expect(scene.dialog.get_by_role("listitem", name="第 4 步")).to_be_focused()
    scene.dialog.get_by_role("searchbox").fill("SED")
    expect(scene.dialog.get_by_role("listitem")).to_have_count(1)
    scene.button("a 的各个版本").click()
    expect(scene.button("显示全部")).to_be_focused()
    scene.button("a 的改动").click()
    expect(scene.dialog).to_contain_text("+x")
    assert scene.dialog.locator(".rewind-files").evaluate("list => list.scrollWidth <= list.clientWidth")
    scene.button("撤回第 2 处改动（共 3 处）").click()
    expect(scene.group("将撤回")).to_be_visible()
    scene.confirm("撤回")
    assert scene.files()["a"] == lines(2, 28)

    scene.press("历史记录")
    scene.button("标记第 1 轮第 3 步之前").click()
    scene.keys.type("干净")
    scene.keys.press("Enter")
    expect(scene.group("干净")).to_contain_text("第 1 轮第 3 步之前")
    scene.button("回退到标记“干净”").click()
    expect(scene.dialog).to_contain_text("删除 61 个文件")
    scene.button("取消").click()
    expect(scene.group("干净")).to_be_visible()
    scene.keys.press("Escape")

    scene.put({"gen/100": "mine", "notes": "mine"})
    scene.bar("green").get_by_role("button", name="回到那时").click()
    keep = scene.group("冲突").get_by_role("button", name="保留")
    expect(keep).to_be_in_viewport(ratio=1)
    expect(scene.tick("notes")).to_have_count(0)  # what only stays is folded
    keep.click()
    scene.button("a 的改动").click()
    scene.tick("撤回第 1 处改动（共 2 处）").uncheck()
    scene.confirm("回退")
    assert scene.files() == {"a": lines(2), "cart.py": PRICES, "test_cart.py": TEST, "gen/100": "mine", "notes": "mine"}


def test_it_pages_in_chinese_on_a_narrow_dark_screen(scene):
    work(scene)
    for number in range(3, 23):
        scene.ask(f"第 {number} 个问题" + "，很长" * 40)
    scene.open(locale="zh-CN", dark=True)
    scene.press("历史记录")
    scene.page.set_viewport_size({"width": 390, "height": 760})
    expect(scene.dialog.get_by_role("region")).to_have_count(20)
    expect(scene.button("回退到第 22 轮之前")).to_be_in_viewport(ratio=1)
    expect(scene.group("第 22 轮").get_by_role("button", expanded=True)).to_be_focused()
    scene.button("更早").click()
    expect(scene.dialog.get_by_role("region")).to_have_count(2)
    scene.button("较新").click()
    scene.dialog.get_by_role("textbox", name="跳到第几轮").fill("2")
    scene.keys.press("Enter")
    scene.button("cart.py 的改动").click()
    expect(scene.group("第 2 轮")).to_contain_text("(1 + discount)")
    expect(scene.group("第 2 轮")).to_contain_text("测试失败")
    assert scene.dialog.locator(".rewind-files").evaluate("list => list.scrollWidth <= list.clientWidth")

    for _ in range(2):  # the same turn can be gone to again
        scene.dialog.get_by_role("textbox", name="跳到第几轮").fill("1")
        scene.keys.press("Enter")
        expect(scene.dialog.get_by_role("region")).to_have_count(1)
        scene.button("较新").click()
        expect(scene.dialog.get_by_role("region").first).to_have_accessible_name("第 21 轮")
