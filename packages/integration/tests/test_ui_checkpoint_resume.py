"""checkpoint-resume in the browser, alone: the card on the new-session screen, and the Recovery page."""

import re
import shutil

import pytest
from checkpoint_helpers import OTHER_PLUGINS, bash, folder, todos, work_until_it_hangs, write
from playwright.sync_api import expect
from web_ui import wait_until_listed

TASK = "Add a login form, with a check that the password is long enough."


@pytest.fixture
def project(dsh, tmp_path):
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
    dsh.install().start()
    (path := tmp_path / "shop").mkdir()
    (path / "test_login.py").write_text("import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n")
    return path.resolve()


def cut_short(dsh, project, title, task, *work):
    session = work_until_it_hangs(dsh, project, task, *work)
    dsh.rpc("session/rename", request={"sessionId": session, "title": title})
    dsh.wait_for(lambda: dsh.sessions.title(dsh.sessions.get(session)) == title)
    return session


def stopped(dsh, project, title, task):
    session = cut_short(dsh, project, title, task, write(f"{task}.py"), write(f"{task}.md"))
    dsh.rpc("session/cancel", request={"sessionId": session})
    dsh.wait_idle(session)
    return session


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def new_session(ui):
    ui.page.get_by_role("button", name=re.compile("^(New session|新会话|新建会话)$", re.IGNORECASE)).last.click()


def test_resuming_from_the_card_after_a_crash_with_the_tab_open(dsh, project, open_ui):
    plan = todos(completed="Write the form", in_progress="Show the error under the password field")
    work = [plan, write("src/login.py"), write("templates/login.html"), bash("python3 -m unittest test_login")]
    source = cut_short(dsh, project, "Login form", TASK, *work)
    ui = open_ui(dsh)
    card, entry = ui.page.locator(".checkpoint-resume-card"), button(ui.page, "Recovery")
    with ui.page.expect_response("**/checkpoint-resume/list"):
        new_session(ui)
    expect(ui.composer).to_be_visible()
    expect(card).to_have_count(0)
    expect(entry).to_have_count(0)
    wait_until_listed(dsh, source, "Login form")

    dsh.kill()
    dsh.start(port=dsh.port)
    expect(card).to_contain_text("Interrupted")
    expect(entry).to_be_visible()
    shown = card.locator(".checkpoint-resume-summary").text_content()
    assert all(part in shown for part in (TASK, "src/login.py", "tests passed", "Show the error"))
    ui.picture("recovery-card")

    button(card, "Resume").focus()
    ui.page.keyboard.press("Enter")
    expect(card).to_contain_text("This session picks up “Login form”")
    ui.send("Go on.")
    [request] = dsh.wait_for(lambda: dsh.model.asked("Go on."))
    assert dsh.model.texts(request).count(shown) == 1
    assert TASK not in dsh.model.texts(request)
    assert (folder(dsh.home) / f"{source}.completed.json").exists()
    expect(card).to_have_count(0)
    expect(entry).to_have_count(0)
    assert ui.errors == []


def test_resuming_in_a_tab_that_has_not_heard_of_the_new_session(dsh, project, open_ui):
    """As while it reconnects: it misses dsh's announcement, and its next list of sessions comes to nothing."""
    stopped(dsh, project, "Cart", "totals")
    ui = open_ui(dsh)
    card, deaf = ui.page.locator(".checkpoint-resume-card"), []

    def relay(socket):
        socket.connect_to_server().on_message(lambda message: deaf or socket.send(message))

    ui.page.route_web_socket("**", relay)
    ui.page.reload()
    new_session(ui)
    expect(card).to_contain_text("Stopped")

    def lose_the_list(route):
        deaf.clear()
        route.abort()

    deaf.append(True)
    ui.page.route("**/session/list", lose_the_list, times=1)
    button(card, "Resume").click()
    expect(card).to_contain_text("This session picks up “Cart”")
    assert not deaf


def test_the_recovery_page_in_chinese(dsh, project, open_ui, tmp_path):
    (doomed := tmp_path / "doomed").mkdir()
    markup = "<img src=x> 重构"
    lost = stopped(dsh, doomed, markup, "重构订单模块")
    kept = stopped(dsh, project, "购物车", "修复购物车的合计")
    shutil.rmtree(doomed)
    ui = open_ui(dsh, locale="zh-CN", dark=True)
    page, entry = ui.page.locator(".checkpoint-resume-page"), button(ui.page, "恢复")
    cart, orders = (page.get_by_role("article", name=title) for title in ("购物车", markup))
    new_session(ui)
    expect(ui.page.locator(".checkpoint-resume-card article")).to_have_count(2)

    entry.click()
    expect(orders.get_by_role("heading")).to_have_text(markup)
    expect(cart).to_contain_text("上次会话执行到：")
    button(orders, "继续").click()
    expect(orders.get_by_role("alert")).to_contain_text(f"{doomed} 已不存在")
    assert not doomed.exists()
    button(orders, "忽略").click()
    expect(orders).to_have_count(0)
    assert (folder(dsh.home) / f"{lost}.completed.json").exists()

    button(cart, "打开原会话").click()
    expect(ui.questions).to_contain_text("修复购物车的合计")

    # dsh hides a session that has had no prompt, so one made elsewhere is reached from this page.
    new = dsh.call("checkpoint-resume/resume", sessionId=kept)["newSessionId"]
    entry.click()
    button(cart, "打开").click()
    card = ui.page.locator(".checkpoint-resume-card")
    expect(card).to_contain_text("本会话接续“购物车”")
    button(card, "忽略").click()
    expect(entry).to_have_count(0)
    assert dsh.sessions.get(new).archived
    assert ui.errors == []
