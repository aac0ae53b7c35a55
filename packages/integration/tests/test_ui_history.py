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


def test_all_of_it_by_keyboard_in_chinese_on_a_dark_phone(scene):
    def lines(*changed):
        return "".join("x\n" if n in changed else f"{n}\n" for n in range(1, 31))

    def reach(target, key="Enter"):
        """Tab to it. It must then be in view, in a dialog that does not scroll sideways."""
        expect(target).to_be_enabled()
        assert scene.page.evaluate("document.activeElement !== document.body"), "the focus was lost"
        for _ in range(40):
            if target.evaluate("each => each === document.activeElement"):
                break
            is_behind = target.evaluate("each => each.compareDocumentPosition(document.activeElement) === 4")
            scene.keys.press("Shift+Tab" if is_behind else "Tab")
        expect(target).to_be_focused()
        expect(target).to_be_in_viewport(ratio=0.9)
        assert scene.page.locator(".rewind-files").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
        scene.keys.press(key)

    def history(tab=None):
        scene.ui.questions.last.get_by_role("button", name="历史记录").press("Enter")
        expect(scene.dialog.get_by_role("button", expanded=True)).to_be_focused()
        if tab:
            reach(scene.dialog.get_by_role("tab", name="轮次"), "ArrowRight")
            expect(scene.dialog.get_by_role("tab", name=tab)).to_be_focused()

    def step(number):
        return scene.dialog.get_by_role("listitem", name=f"第 {number} 步")

    scene.put({"a": lines(), "cart.py": PRICES, "test_cart.py": TEST})
    many = bash("mkdir gen && cd gen && touch $(seq 100 160) && test -e 这个文件并不存在所以这条很长的命令会失败")
    hunks = bash("sed -i -E 's/^(2|15|28)$/x/' a")
    scene.ask("修改", TESTS, hunks, many, bash("rm cart.py"), TESTS)
    scene.open(locale="zh-CN", dark=True)
    scene.page.set_viewport_size({"width": 390, "height": 700})

    history()
    expect(step(3)).to_contain_text("失败")
    reach(scene.button("首次失败"))
    expect(step(5)).to_be_focused()
    scene.keys.press("ArrowUp")
    expect(step(4)).to_be_focused()
    reach(scene.button("另有 11 个"))
    expect(scene.button("gen/150 的改动")).to_be_focused()
    for _ in range(4):
        scene.keys.press("ArrowUp")
    reach(search := scene.dialog.get_by_role("searchbox"), "End")
    scene.keys.type("cart.py")
    expect(scene.dialog.get_by_role("listitem")).to_have_text([re.compile("rm cart.py")])
    scene.keys.press("Escape")
    expect(search).to_have_value("")
    scene.keys.type("SED")
    expect(scene.dialog.get_by_role("listitem")).to_have_text([re.compile("sed -i")])
    reach(scene.button("a 的各个版本"))
    expect(scene.button("显示全部")).to_be_focused()
    reach(scene.button("a 的改动"))
    reach(scene.button("撤回第 2 处改动（共 3 处）"))
    expect(scene.group("将撤回")).to_be_visible()
    reach(scene.button("撤回"))
    expect(scene.dialog).to_have_count(0)
    assert scene.files()["a"] == lines(2, 28)

    history()
    reach(scene.button("标记第 1 轮第 3 步之前"))
    scene.keys.type("干净")
    scene.keys.press("Enter")
    expect(scene.group("干净")).to_contain_text("第 1 轮第 3 步之前")
    reach(scene.button("回退到标记“干净”"))
    expect(scene.dialog).to_contain_text(re.compile("对话将回到第 1 轮第 3 步之前。.*删除 61 个文件", re.S))
    reach(scene.button("取消"))
    reach(scene.button("移除标记 干净"))
    expect(scene.group("干净")).to_have_count(0)
    expect(scene.dialog.get_by_role("textbox")).to_be_focused()
    scene.keys.press("Escape")

    scene.put({"gen/100": "mine", "notes": "mine"})
    scene.bar("green").get_by_role("button", name="回到那时").press("Enter")
    keep = scene.group("冲突").get_by_role("button", name="保留")
    expect(keep).to_be_in_viewport(ratio=1)
    expect(scene.tick("notes")).to_have_count(0)  # what only stays is folded
    reach(keep)
    reach(scene.button("a 的改动"))
    reach(scene.tick("撤回第 1 处改动（共 2 处）"), "Space")
    scene.button("回退").press("Enter")
    expect(scene.bar("undo")).to_contain_text("已回退")
    mine = {"test_cart.py": TEST, "gen/100": "mine", "notes": "mine"}
    assert scene.files() == {"a": lines(2), "cart.py": PRICES, **mine}

    history("尝试")
    expect(scene.group("尝试 1")).to_contain_text(re.compile("测试失败.*修改"))
    reach(scene.button("比较"))
    reach(scene.button("cart.py 的改动"))
    expect(scene.group("尝试 1")).to_contain_text("-def total")
    reach(scene.button("查看"))
    expect(scene.group("第 1 轮").get_by_role("button", expanded=True)).to_be_focused()
    reach(scene.button("返回当前会话"))
    expect(scene.group("第 1 轮").get_by_role("button", expanded=True)).to_be_focused()
    reach(scene.dialog.get_by_role("tab", name="轮次"), "ArrowRight")
    reach(scene.button("切换"))
    expect(scene.dialog).to_contain_text("对话将换成那次尝试的，含它的 1 轮")
    reach(scene.button("切换"))
    expect(scene.bar("undo")).to_contain_text("已切换")
    assert ("cart.py" in scene.files(), scene.files()["a"], scene.archived) == (False, lines(2, 28), False)
    assert scene.files().items() >= mine.items()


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
