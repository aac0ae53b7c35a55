"""History in the web UI. Judged by the files and by what the model is sent."""

import json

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
    expect(scene.group("Turn 1")).to_contain_text("Tests passed")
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
    expect(scene.page.locator(".rewind-bar")).to_have_count(1)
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
    scene.button("Other attempt 1, from step 2").click()
    expect(scene.group("Turn 2")).to_contain_text("tax.py")
    expect(scene.button("Revert turn 2")).to_have_count(0)
    scene.button("Back to this session").click()
    expect(scene.group("Turn 2")).not_to_contain_text("tax.py")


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
