"""Rewind, edit and undo in the browser, with recover-context alone. Judged by the files and what the model is sent."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect
from support.rewind_scene import OTHER_PLUGINS, bash, edit, read, slow_command, write
from support.rewind_ui import EDIT, PIXEL, REWIND, scene, scene_in, shared_dsh, shared_tab

from dsh_recovery_core.testing import make_environment

__all__ = ["scene", "scene_in", "shared_dsh", "shared_tab"]  # fixtures

SHOP = {
    "README.md": "# Shop API\n",
    "pyproject.toml": '[project]\nname = "shop-api"\ndependencies = [\n  "fastapi",\n]\n',
    "shop/auth.py": (
        "from shop.users import find_user\n\n\ndef log_in(request):\n    user = find_user(request.form)\n"
        '    request.session["user"] = user.id\n    return redirect("/orders")\n'
    ),
    "shop/sessions.py": "class SessionStore:\n    def __init__(self):\n        self.by_id = {}\n",
    "shop/settings.py": 'AUTH = "session"\nDEBUG = False\nCURRENCY = "EUR"\nLOCALE = "en"\nPAGE_SIZE = 20\n',
}
SHOP_TURN = (
    [read("shop/auth.py"), read("shop/settings.py"), read("pyproject.toml")],
    write("shop/tokens.py", "import jwt\n\n\ndef issue_token(user):\n    return jwt.encode({'sub': user.id}, KEY)\n"),
    edit(
        "shop/auth.py",
        'request.session["user"] = user.id\n    return redirect("/orders")',
        'return {"token": issue_token(user)}',
    ),
    edit("shop/settings.py", '"session"', '"jwt"'),
    edit("pyproject.toml", '  "fastapi",\n', '  "fastapi",\n  "pyjwt",\n'),
    bash("rm shop/sessions.py", description="Remove the session store"),
)
BY_HAND = {"README.md": "# Shop API\n\nRun it with `uv run shop`.\n"}


def stage_shop(scene, first, answer, second, summary):
    scene.put(SHOP)
    scene.ask(first, {"text": answer})
    scene.ask(second, *SHOP_TURN, {"text": summary})
    scene.put({**BY_HAND, "shop/settings.py": scene.files()["shop/settings.py"].replace("20", "50")})
    return {**SHOP, **BY_HAND, "shop/settings.py": SHOP["shop/settings.py"].replace("20", "50")}


def test_one_click_rewinds_and_undo_outlasts_the_toast(scene_in, tmp_path):
    scene = scene_in(tmp_path / "shop-api")
    first, second = "How does logging in work?", "Replace the cookie sessions with JWT tokens"
    answer = "`log_in` looks the user up and keeps their id in a cookie session, held by `SessionStore`."
    summary = "`log_in` now returns a signed token from the new `shop/tokens.py`, and the session store is gone."
    rewound = stage_shop(scene, first, answer, second, summary)
    before = scene.files()
    scene.open("Token login")
    for name in ("Copy", REWIND, EDIT):
        expect(scene.ui.questions.get_by_role("button", name=name)).to_have_count(2)

    scene.press(EDIT)
    scene.keys.type(", but keep sessions for the admin pages")
    scene.ui.picture("rewind-edit")
    scene.bar("edit").get_by_role("button", name="Cancel").click()

    scene.press(REWIND)
    expect(scene.row("shop/tokens.py")).to_contain_text("Delete")
    expect(scene.row("shop/sessions.py")).to_contain_text(re.compile("by the agent’s command.*Bring back"))
    expect(scene.row("shop/settings.py")).to_contain_text("Merge")
    expect(scene.group("Kept")).to_contain_text(re.compile("README.md.*Changed by you"))
    scene.button("Changes to shop/auth.py").click()
    expect(scene.row("shop/auth.py")).to_contain_text('+    return redirect("/orders")')
    scene.ui.picture("rewind-preview")
    assert scene.files() == before

    scene.confirm()
    expect(scene.composer).to_have_text(second)
    expect(scene.composer).to_be_focused()
    expect(scene.ui.questions).to_have_count(1)
    assert (scene.files(), scene.archived) == (rewound, True)

    scene.page.reload()
    expect(scene.composer).to_have_text(second)
    assert scene.send("Use OAuth instead") == [first, "Use OAuth instead"]
    expect(scene.page.get_by_text("done", exact=True)).to_be_visible()
    scene.undo()
    expect(scene.dialog).to_contain_text("1 turn was asked since")
    scene.confirm("Undo")
    expect(scene.ui.questions.last).to_contain_text(second)
    assert (scene.files(), scene.archived) == (before, False)
    assert scene.send("Go on") == [first, second, "Go on"]


def test_chinese_and_dark(scene_in, tmp_path):
    scene = scene_in(tmp_path / "shop")
    second = "把 Cookie 会话换成 JWT 令牌"
    answer = "`log_in` 先查找用户，再把用户 id 存入由 `SessionStore` 保管的 Cookie 会话。"
    rewound = stage_shop(scene, "登录是怎么实现的？", answer, second, "`log_in` 现在返回签名令牌，会话存储已删除。")
    scene.open("改用令牌登录", locale="zh-CN", dark=True)
    scene.press("回退到此提问之前")
    scene.button("shop/auth.py 的改动").click()
    expect(scene.group("保留")).to_contain_text("你的改动")
    expect(scene.row("shop/auth.py")).to_contain_text("redirect")
    scene.ui.picture("rewind-preview-zh-dark")
    scene.confirm("回退")
    expect(scene.composer).to_have_text(second)
    assert scene.files() == rewound


def test_what_needs_care_is_readable_on_a_phone_in_chinese(scene, scene_in):
    with closing(sqlite3.connect(scene.folder / "1.db")) as database:
        database.execute("CREATE TABLE t (n)")
    scene.put({".gitignore": "缓存/\n", "日志": "", "冲突": "1\n", "生成": "echo 1 > 产物\n"})
    insert = "import sqlite3; d = sqlite3.connect('1.db'); d.execute('INSERT INTO t VALUES (1)'); d.commit()"
    caches = "mkdir -p 缓存/1 && touch 缓存/1/1 缓存/1/2 缓存/3"
    scene.ask("修改", bash(f'{sys.executable} -c "{insert}"; touch 1.db; echo 9 >> 日志; echo 2 > 冲突; {caches}'))
    neighbour = scene_in(scene.folder)
    neighbour.ask("启动", bash("python3 -c 'import time; time.sleep(600)'", run_in_background=True))
    scene.ask("生成", bash("sh 生成"))
    scene.dsh.rpc("workspace/archiveSession", request={"sessionId": neighbour.session, "stopActivity": True})
    scene.put({"冲突": "3\n", "RELEASING": ""})
    scene.open("手机", locale="zh-CN", dark=True)
    scene.command("/rewind preview 1")
    reply = scene.page.get_by_role("group", name="/rewind 的回复")
    expect(reply).to_contain_text(re.compile("将回退到第 1 轮之前：修改.*冲突: 改动了相同的行.*可能是.*产物", re.S))
    assert set(re.findall("[A-Za-z]{2,}", reply.inner_text())) == {"db", "meddler", "RELEASING", "force"}
    for words, said in {
        "": "个文件：修改",
        "show 1": "修改 冲突",
        "preview 9": "没有第 9 轮",
        "3x": "用法：",
        "x": "不是一个位置",
    }.items():
        assert said in scene.dsh.run_command(scene.session, f"/rewind {words}")["text"]
    scene.page.set_viewport_size({"width": 390, "height": 844})

    scene.press("编辑并重新提问", 0)
    expect(scene.bar("edit")).to_contain_text(re.compile("发送后将撤回：1.db、.*缓存。"))
    assert scene.bar("edit").locator(".rewind-bar-text").bounding_box()["width"] > 200
    scene.bar("edit").get_by_role("button", name="取消").click()

    scene.press("回退到此提问之前")
    expect(scene.dialog).to_contain_text("有 1 项改动可能来自智能体，勾选即可撤回。")
    expect(scene.dialog).not_to_contain_text("没有需要撤回的文件改动")
    scene.tick("产物").check()
    expect(scene.dialog).to_contain_text("删除 1 个文件")
    scene.confirm("取消")

    with (scene.folder / "日志").open("a"):
        scene.press("回退到此提问之前", 0)
        expect(scene.dialog.get_by_role("region").first).to_contain_text("改动了相同的行")
        expect(scene.group("可能是智能体的改动")).to_contain_text("产物")
        expect(scene.row("日志")).to_contain_text(f"正被进程 {os.getpid()}")
        expect(scene.row("1.db")).to_contain_text("数据库")
        expect(scene.row("缓存")).to_contain_text("3 个被忽略的文件")
        expect(scene.dialog).to_contain_text("meddler 反对此操作：42")
        assert all(each.bounding_box()["width"] > 150 for each in scene.dialog.locator(".rewind-file").all())
        assert scene.dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
        names = {"db", "meddler", "RELEASING", *re.findall("[A-Za-z]+", psutil.Process().name())}
        assert set(re.findall("[A-Za-z]{2,}", scene.dialog.inner_text())) <= names
    scene.button("重新检查").click()
    expect(scene.group("将撤回")).to_contain_text("日志")
    scene.row("冲突").get_by_role("button", name="保留").click()
    scene.confirm("仍然继续")
    expect(scene.bar("undo")).to_contain_text("可能来自智能体，但已保留：产物")
    with closing(sqlite3.connect(scene.folder / "1.db")) as database:
        assert database.execute("SELECT * FROM t").fetchall() == []
    assert [(scene.folder / name).read_text() for name in ("日志", "冲突", "产物")] == ["", "3\n", "1\n"]
    assert not (scene.folder / "缓存").exists()


def test_a_secret_stays_hidden_and_a_crash_in_the_slash_command_is_told_in_chinese(scene, browser, request):
    scene.put({".gitignore": ".env\n", ".env": "KEY=secret\n"})
    scene.ask("First")
    scene.ask("Clean up", bash("rm .env"))
    # The tab with the focus sets the commands' language, and Playwright gives every tab the focus.
    for tab in [page for context in browser.contexts for page in context.pages]:
        tab.evaluate("() => { document.hasFocus = () => false }")
        request.addfinalizer(lambda tab=tab: tab.evaluate("() => { delete document.hasFocus }"))
    scene.open("Tidy", locale="zh-CN")
    for button in ("回退到此提问之前", "历史记录"):
        scene.press(button)
        scene.button(".env 的改动").click()
        expect(scene.dialog).to_contain_text("已保存，但未显示")
        expect(scene.dialog).not_to_contain_text("KEY=secret")
        scene.button("显示内容").click()
        expect(scene.dialog).to_contain_text("KEY=secret")
        scene.keys.press("Escape")
        expect(scene.dialog).to_have_count(0)

    scene.composer.click()
    scene.keys.type("/rewi")
    expect(scene.page.get_by_text("将对话和文件回退到某个提问或某一步之前")).to_be_visible()
    scene.keys.press("Escape")

    (scene.dsh.home / "die-early").touch()
    assert "文件和对话都没有改动" in scene.dsh.run_command(scene.session, "/rewind 2")["text"]
    assert (".env" in scene.files(), scene.archived) == (False, False)
    (scene.dsh.home / "die").touch()
    said = scene.dsh.run_command(scene.session, "/rewind 2")["text"]
    assert not (scene.dsh.home / "die").exists()
    assert re.search("重启，命令已经完成。\n已回退到第 2 轮之前.*“Tidy（回退 1）”", said, re.S), said
    assert (scene.files()[".env"], scene.archived) == ("KEY=secret\n", True)


def test_conflicts_ticks_and_hostile_names(scene):
    markup, disguised = "<img src=x onerror=alert(1)>.txt", "a\u202etxt.sh"
    scene.put({"mine.txt": "old\n", "theirs.txt": "old\n", ".gitignore": ".env\n", ".DS_Store": "old\n"})
    scene.ask(
        "<b>Change</b> things",
        bash("for f in mine.txt theirs.txt .DS_Store; do echo agent > $f; done; mkdir new; echo x > new/spared.txt"),
        [write(markup, "<script>alert(2)</script>\n"), write(disguised), write("../outside.txt")],
    )
    scene.put({"mine.txt": "user\n", "theirs.txt": "user\n", "notes/ticked.txt": "user\n", "kept.txt": "user\n"})
    other = scene.dsh.create_session(scene.folder)
    scene.dsh.ask(other, scene.script("Write next door", write("neighbour.txt")))
    scene.dsh.rpc("session/rename", request={"sessionId": other, "title": "<i>Next door</i>"})
    scene.open()
    scene.press(REWIND)

    expect(scene.row("neighbour.txt")).to_contain_text("From the session “<i>Next door</i>”")
    expect(scene.dialog).not_to_contain_text(re.compile("DS_Store|outside"))  # a new temporary file is not listed
    expect(scene.tick(r"a\u202etxt.sh")).to_be_checked()
    scene.button(f"Changes to {markup}").click()
    expect(scene.row(markup)).to_contain_text("-<script>alert(2)</script>")
    expect(scene.dialog.locator("img, script, b, i")).to_have_count(0)

    scene.row("mine.txt").get_by_role("button", name="Keep").click()
    expect(scene.dialog).to_contain_text("Choose Keep or Overwrite for 1 conflict")
    expect(scene.button("Rewind")).to_be_disabled()
    scene.row("theirs.txt").get_by_role("button", name="Overwrite").click()
    scene.tick("new/spared.txt").uncheck()
    scene.tick("notes/ticked.txt").check()

    scene.put({"theirs.txt": "typed after the preview\n"})
    scene.button("Rewind").click()
    expect(scene.dialog.get_by_role("alert")).to_contain_text("Files changed after the preview")
    assert (scene.files()["theirs.txt"], scene.archived) == ("typed after the preview\n", False)
    scene.button("Keep all").click()
    scene.row("theirs.txt").get_by_role("button", name="Overwrite").click()
    scene.confirm()
    assert scene.files() == {
        "mine.txt": "user\n",
        "theirs.txt": "old\n",
        "new/spared.txt": "x\n",
        "kept.txt": "user\n",
        ".gitignore": ".env\n",
        ".DS_Store": "agent\n",
        "neighbour.txt": "x",
    }
    assert not (scene.folder / "notes").exists()

    scene.put({"theirs.txt": "after the rewind\n"})
    scene.undo()
    expect(scene.dialog).to_contain_text("theirs.txt")
    scene.confirm("Keep them and undo")
    scene.toast("Rewind undone")
    assert scene.files()["theirs.txt"] == "after the rewind\n"
    assert markup in scene.files()


def test_revert_files_only_scope_and_conversation_only_by_keyboard(scene):
    for name in "abc":
        scene.ask(f"Write {name}", write(name))
    scene.put({"mine": "x"})
    scene.open()
    keys = scene.keys

    def tab_to(control, key="Tab"):
        for _ in range(30):
            if control.evaluate("element => element === document.activeElement"):
                return
            keys.press(key)
        pytest.fail(f"{control} cannot be reached by {key}")

    second = scene.ui.questions.nth(1)

    def ours_is_next():  # a page that is still loading may draw the row again, which takes the focus
        second.get_by_role("button", name="Copy").focus()
        keys.press("Tab")
        return second.get_by_role("button", name=REWIND).evaluate("element => element === document.activeElement")

    scene.dsh.wait_for(ours_is_next, "↶ to follow Copy")
    keys.press("Enter")
    expect(scene.button("Rewind")).to_be_focused()
    keys.press("Escape")
    expect(second.get_by_role("button", name=REWIND)).to_be_focused()

    keys.press("Enter")
    tab_to(scene.tick("Revert this turn only"))
    keys.press("Space")
    expect(scene.button("Revert")).to_be_enabled()
    tab_to(scene.button("Revert"))
    keys.press("Enter")
    scene.toast("Turn reverted")
    assert set(scene.files()) == {"a", "c", "mine"}
    scene.page.get_by_role("alert").get_by_role("button", name="Undo").click()
    scene.toast("Rewind undone")
    assert set(scene.files()) == {"a", "b", "c", "mine"}
    scene.page.get_by_role("alert").get_by_role("button", name="Redo").click()
    scene.toast("Rewound")
    assert set(scene.files()) == {"a", "c", "mine"}
    scene.undo()
    scene.toast("Rewind undone")

    scene.press(REWIND, 2)
    tab_to(scene.dialog.get_by_role("tab", name="Files and chat"))
    keys.press("ArrowRight")
    scene.tick("Everyone’s changes").check()
    expect(scene.group("To take back")).to_contain_text("mine")
    scene.confirm()
    expect(scene.bar("undo")).to_contain_text("Files were restored")
    assert (set(scene.files()), scene.archived) == ({"a", "b"}, False)

    scene.press(REWIND, 1)
    scene.dialog.get_by_role("tab", name="Chat only").click()
    scene.confirm()
    expect(scene.composer).to_have_text("Write b")
    assert scene.send("Write nothing") == ["Write a", "Write nothing"]
    assert set(scene.files()) == {"a", "b"}


def test_a_running_turn_is_stopped(scene):
    scene.ask("First", write("a"))
    scene.start("Work for ever", write("b"))
    scene.dsh.prompt(scene.session, scene.script("Queued"))
    scene.open()
    scene.press("History")
    expect(scene.group("Turn 2").get_by_text("Running", exact=True)).to_be_visible()
    expect(scene.group("Turn 1")).not_to_contain_text("Running")
    scene.keys.press("Escape")
    scene.press(REWIND)
    expect(scene.dialog).to_contain_text("The running turn will be stopped")
    expect(scene.dialog).to_contain_text("1 queued message will be dropped")
    scene.dialog.get_by_role("tab", name="Files only").click()
    expect(scene.button("Rewind")).to_be_disabled()
    scene.dialog.get_by_role("tab", name="Files and chat").click()
    scene.confirm()
    expect(scene.composer).to_have_text("Work for ever")
    assert scene.send("Something else") == ["First", "Something else"]
    assert set(scene.files()) == {"a"}


def test_5000_changed_files(scene):
    scene.ask("Generate", bash("mkdir gen && cd gen && for n in $(seq 5000); do echo $n > f$n.txt; done"))
    scene.open()
    scene.press(REWIND)
    expect(scene.dialog).to_contain_text("5,000 to delete")
    scene.dialog.get_by_role("button", name="Show more").press("Enter")
    expect(scene.dialog.get_by_role("listitem").nth(8)).to_be_focused()
    assert 100 < scene.dialog.get_by_role("listitem").count() < 300
    files = scene.dialog.get_by_role("tabpanel").bounding_box()
    assert files["y"] + files["height"] <= scene.button("Rewind").bounding_box()["y"]  # the list scrolls
    scene.tick("To take back: all").uncheck()
    expect(scene.dialog).to_contain_text("No file will change")
    scene.tick("To take back: all").check()
    scene.dialog.get_by_role("searchbox").fill("F4999")
    scene.button("Changes to gen/f4999.txt").click()
    expect(scene.row("f4999")).to_contain_text("-4999")
    scene.tick("gen/f4999.txt").uncheck()
    scene.dialog.get_by_role("searchbox").press("Escape")
    expect(scene.dialog.get_by_role("searchbox")).to_have_value("")
    scene.button("Rewind").click()
    expect(scene.composer).to_have_text("Generate", timeout=200_000)
    assert scene.files() == {"gen/f4999.txt": "4999\n"}


def test_editing_survives_select_all_an_ime_and_a_reload(scene):
    scene.ask("First", write("a"))
    scene.ask("Second\nin two lines", write("b"))
    scene.open()
    scene.composer.click()
    scene.keys.type("An earlier draft")

    scene.press(EDIT)
    expect(scene.composer.locator("p")).to_have_text(["Second", "in two lines"])
    scene.press(EDIT, 0)
    expect(scene.composer).to_have_text("First")
    scene.bar("edit").get_by_role("button", name="Cancel").click()
    expect(scene.composer).to_have_text("An earlier draft")
    expect(scene.bar("edit")).to_have_count(0)

    scene.press(EDIT)
    scene.keys.press("Control+a")
    ime = scene.page.context.new_cdp_session(scene.page)
    for spelling in ("n", "ni", "ni hao"):
        ime.send("Input.imeSetComposition", {"text": spelling, "selectionStart": 1, "selectionEnd": 1})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    ime.send("Input.insertText", {"text": "你好"})
    scene.keys.type(" again")
    text = scene.script("你好 again", write("c"))
    expect(scene.composer).to_have_text(text)

    scene.page.reload()
    expect(scene.bar("edit")).to_be_visible()
    expect(scene.composer).to_have_text(text)
    assert (set(scene.files()), scene.archived) == ({"a", "b"}, False)
    scene.page.get_by_role("button", name="Send message").click()
    assert scene.context(text) == ["First", text]
    expect(scene.page.get_by_text("done", exact=True)).to_have_count(2)
    expect(scene.composer).to_have_text("An earlier draft")
    assert set(scene.files()) == {"a", "c"}

    scene.undo()
    expect(scene.ui.questions.last).to_contain_text("in two lines")
    assert set(scene.files()) == {"a", "b"}
    expect(scene.composer).to_have_text("An earlier draft")
    assert scene.send("Third") == ["First", "Second\nin two lines", "Third"]


def test_attachments_go_with_the_question(scene):
    def sent(text):
        request = json.dumps(scene.request(text)["messages"])
        expect(scene.ui.questions.last).to_contain_text(text)
        expect(scene.page.get_by_text("done", exact=True)).to_have_count(2)
        return {name for name in ("old.png", "old.csv", "new.csv") if name in request}

    scene.ask("First")
    scene.open()
    scene.composer.click()
    scene.retype("Look at these")
    scene.attach(("old.png", "image/png", PIXEL), ("old.csv", "text/csv", b"a,b\n"))
    scene.composer.press("Enter")
    expect(scene.page.get_by_text("done", exact=True)).to_have_count(2)

    scene.press(EDIT)
    scene.retype("Same files")
    scene.keys.press("Enter")
    assert sent("Same files") == {"old.png", "old.csv"}

    scene.press(EDIT)
    scene.retype("One more")
    scene.attach(("new.csv", "text/csv", b"c,d\n"))
    scene.composer.press("Enter")
    assert sent("One more") == {"old.png", "old.csv", "new.csv"}
    assert scene.context("One more") == ["First", "One more"]

    scene.press(REWIND)
    scene.confirm()
    expect(scene.composer).to_have_text("One more")
    expect(scene.page.get_by_role("button", name="Send message")).to_be_enabled()
    scene.send("Resent")
    assert sent("Resent") == {"old.png", "old.csv", "new.csv"}
    stored = {path.name: path.read_bytes() for path in scene.dsh.home.glob("attachments/v1/files/*/*/*")}
    assert (stored["old.csv"], stored["new.csv"]) == (b"a,b\n", b"c,d\n")

    scene.press(EDIT)
    scene.retype("One fewer")
    scene.bar("edit").get_by_role("checkbox", name="old.csv").uncheck()
    scene.composer.press("Enter")
    assert sent("One fewer") == {"old.png", "new.csv"}

    scene.press(EDIT)
    scene.retype("No files")
    for name in ("old.png", "new.csv"):
        scene.bar("edit").get_by_role("checkbox", name=name).uncheck()
    scene.composer.press("Enter")
    assert sent("No files") == set()


def test_what_the_user_saved_during_a_command_is_asked_about(scene):
    scene.put({"app.py": "one\ntwo\nthree\n", "b.py": "old\n"})
    first = slow_command(scene.folder, lambda: scene.put({"app.py": "agent\ntwo\nmine\n", "notes.md": "mine"}))
    second = slow_command(scene.folder, lambda: scene.put({"b.py": "generated\n"}))
    scene.ask("Run the tests", read("app.py"), edit("app.py", "one", "agent"), first, second)
    scene.put({"b.py": "mine, later\n"})
    worked = scene.files()

    scene.open(locale="zh-CN")
    scene.page.set_viewport_size({"width": 390, "height": 844})
    scene.press("回退到此提问之前")
    expect(scene.dialog.get_by_role("region").first).to_contain_text("有 2 个文件发生改动。是谁改的？")
    assert scene.dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    scene.button("都是我的").first.click()
    expect(scene.group("将撤回")).to_contain_text("app.py")
    scene.confirm("取消")

    scene.open()
    scene.press("History")
    expect(scene.dialog.get_by_text("May be yours")).to_have_count(3)
    scene.keys.press("Escape")
    scene.press(EDIT)
    scene.retype("Run them again")
    scene.keys.press("Enter")
    question = scene.group(re.compile(r"2 files changed while `python3 .* ran for \d+ s. Whose are they"))
    question.get_by_role("button", name="Changes to app.py").click()
    expect(question).to_contain_text(re.compile("-mine.*three"))
    expect(scene.button("Rewind and ask")).to_be_disabled()
    assert scene.files() == worked

    question.get_by_role("button", name="All mine").click()
    scene.row("b.py").get_by_role("button", name="The agent").click()
    expect(scene.dialog).to_contain_text("Choose Keep or Overwrite for 1 conflict")  # the answer revealed it
    scene.group("Conflicts").get_by_role("button", name="Keep").click()
    scene.confirm("Rewind and ask")
    assert scene.context("Run them again") == ["Run them again"]
    assert scene.files() == {"app.py": "one\ntwo\nmine\n", "b.py": "mine, later\n", "notes.md": "mine"}


def test_a_replaced_version_is_offered_and_does_not_stop_an_edit(scene):
    step = slow_command(scene.folder, lambda: scene.put({"notes.md": "mine"}))
    (scene.folder.parent / "tidy.sh").write_text("rm notes.md")
    step["input"]["command"] += "\nsh ../tidy.sh"
    scene.ask("Run the tests", step)
    scene.open(locale="en-GB")
    scene.page.set_viewport_size({"width": 390, "height": 700})
    scene.press(EDIT)
    expect(scene.bar("edit")).to_contain_text("no file changes to take back")
    scene.bar("edit").get_by_role("button", name="Preview").click()
    expect(scene.row("notes.md")).to_contain_text("Skip")
    assert scene.group("Replaced").locator("h3").evaluate("title => title.scrollWidth <= title.clientWidth")
    scene.tick("notes.md").check()
    scene.confirm("Rewind and ask")
    assert scene.files() == {"notes.md": "mine"}


def test_a_commit_that_no_command_explains_goes_back_once_it_is_claimed(scene):
    def git(command):
        return subprocess.check_output(command, shell=True, cwd=scene.folder, text=True)

    commit = "git -c user.name=n -c user.email=n@example.org commit -q --allow-empty -m"
    scene.put({"release": f"{commit} released\n"})
    git(f"git init -q; git add .; {commit} first")
    scene.ask("Release it", bash("sh release"))
    assert "agent-git" in scene.dsh.run_command(scene.session, "/rewind preview 1")["text"]
    scene.dsh.run_command(scene.session, "/rewind 1 files agent-git")
    assert git("git log --format=%s") == "first\n"

    scene.ask("Once more", bash("sh release"))
    scene.open()
    scene.press(REWIND)
    claim = scene.dialog.get_by_role("checkbox", name="That was the agent")
    expect(claim).not_to_be_checked()
    claim.check()
    expect(scene.tick("Put git back")).to_be_checked()
    assert git("git log --format=%s") == "released\nfirst\n"
    scene.confirm()
    assert git("git log --format=%s") == "first\n"


def test_an_edit_stops_for_leftovers_and_conflicts(scene, scene_in):
    scene_in(scene.folder).ask("An earlier conversation", [write("left.log"), write("wanted.txt")])
    scene.ask("Write it", write("a.txt"))
    scene.put({"a.txt": "mine"})
    scene.open()
    scene.press(EDIT)
    scene.retype("Start afresh")
    scene.keys.press("Enter")
    expect(scene.group("Leftovers").get_by_role("checkbox", name="left.log")).to_be_checked()
    expect(scene.tick("Leftovers: all")).to_be_focused()  # not the button, so a second Enter deletes nothing
    scene.keys.press("Enter")
    scene.keys.press("Escape")
    expect(scene.composer).to_be_focused()
    expect(scene.composer).to_have_text("Start afresh")
    assert (set(scene.files()), scene.archived) == ({"a.txt", "left.log", "wanted.txt"}, False)

    scene.keys.press("Enter")
    expect(scene.group("Made in earlier conversations").get_by_role("checkbox", name="wanted.txt")).not_to_be_checked()
    scene.group("Conflicts").get_by_role("button", name="Keep").click()
    everyone = scene.tick("Everyone’s changes")
    everyone.check()
    expect(scene.group("To take back").get_by_role("checkbox", name="a.txt")).not_to_be_checked()
    everyone.uncheck()
    scene.confirm("Rewind and ask, and delete 1 leftover")
    assert scene.context("Start afresh") == ["Start afresh"]
    assert scene.files() == {"a.txt": "mine", "wanted.txt": "x"}


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on another process")
def test_a_failed_write_brings_back_the_session_and_the_edit(scene):
    scene.put({"large": "x" * (16 << 20)})
    scene.ask("Delete it", bash("rm large; touch small"))
    scene.open()
    scene.press(EDIT)
    scene.retype("Keep it")
    scene.attach(("why.csv", "text/csv", b"a,b\n"))
    python = psutil.Process(scene.dsh.bridge()["sidecarPid"])
    usual = python.rlimit(psutil.RLIMIT_FSIZE)
    python.rlimit(psutil.RLIMIT_FSIZE, (8 << 20, usual[1]))
    try:
        scene.composer.press("Enter")
        scene.toast("Cannot restore large")
    finally:
        python.rlimit(psutil.RLIMIT_FSIZE, usual)
    expect(scene.bar("edit")).to_be_visible()
    expect(scene.composer).to_have_text("Keep it")
    assert (set(scene.files()), scene.archived) == ({"small"}, False)

    scene.composer.press("Enter")
    assert "why.csv" in json.dumps(scene.request("Keep it")["messages"])
    assert set(scene.files()) == {"large"}


def test_an_untracked_workspace_says_so_and_rewinds_the_conversation(scene_in, shared_dsh):
    scene = scene_in(shared_dsh.home / "inside")
    scene.ask("Write it", write("a"))
    scene.open()
    expect(scene.bar("tracking")).to_contain_text(re.compile("cannot restore files here.*own data there"))
    scene.press(EDIT)
    scene.retype("Ask this")
    scene.keys.press("Enter")
    expect(scene.dialog).to_contain_text("Files cannot be restored")
    expect(scene.button("Rewind and ask")).to_be_disabled()
    scene.button("Leave the files as they are").click()
    scene.confirm("Rewind and ask")
    assert scene.context("Ask this") == ["Ask this"]
    assert set(scene.files()) == {"a"}


def test_an_edit_outlives_kill_9_and_a_dead_python_side(dsh, scene_in, workspace, tmp_path):
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
    dsh.python = make_environment(tmp_path / "env", {})
    scene = scene_in(workspace, dsh.configure("[recover-context]\nmax_files = 5").install().start())
    scene.ask("First", write("a"))
    waits = f"touch {tmp_path}/began; for n in $(seq 3000); do test -e {tmp_path}/stop && break; sleep 0.1; done"
    dsh.prompt(scene.session, scene.script("Cut short", write("b"), bash(waits)))
    dsh.wait_for((tmp_path / "began").exists)
    scene.open()
    scene.press(EDIT)
    expect(scene.bar("edit")).to_contain_text("stops the running turn")
    scene.retype("After the crash")

    dsh.kill()
    scene.keys.press("Enter")
    scene.toast("dsh is not answering")
    dsh.start(port=dsh.port)
    expect(scene.bar("edit")).not_to_contain_text("stops the running turn")
    expect(scene.composer).to_have_text("After the crash")
    scene.composer.press("Enter")
    expect(scene.dialog.get_by_role("alert")).to_contain_text("Processes left by an earlier dsh")
    scene.confirm("Go ahead anyway")
    (tmp_path / "stop").touch()
    assert scene.context("After the crash") == ["First", "After the crash"]
    assert set(scene.files()) == {"a"}

    scene.put({f"many/{n}": "" for n in range(10)})
    scene.send("One more turn")
    expect(scene.bar("tracking")).to_contain_text(re.compile("only part of this workspace.*max_files"))
    scene.bar("tracking").get_by_role("button", name="Hide this line").click()
    expect(scene.bar("tracking")).to_have_count(0)
    scene.press(REWIND)
    expect(scene.dialog.locator(".rewind-note")).to_contain_text("more than 5 files")
    scene.page.set_viewport_size({"width": 390, "height": 844})
    widths = [tab.bounding_box()["width"] for tab in scene.dialog.get_by_role("tab").all()]
    assert max(widths) - min(widths) < 1  # or a label runs over dsh's marker
    assert scene.dialog.get_by_role("tab").first.evaluate("tab => tab.scrollWidth <= tab.clientWidth")
    scene.confirm("Cancel")

    shutil.rmtree(tmp_path / "env")
    psutil.Process(dsh.bridge()["sidecarPid"]).kill()
    dsh.wait_for(lambda: dsh.bridge()["state"] == "down")
    scene.press(EDIT)
    scene.retype("Never sent")
    scene.keys.press("Enter")
    scene.toast("dsh-recovery doctor")
    expect(scene.composer).to_have_text("Never sent")
    expect(scene.bar("edit")).to_be_visible()
    assert not dsh.model.asked("Never sent")
