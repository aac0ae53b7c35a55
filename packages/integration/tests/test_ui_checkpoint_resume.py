"""checkpoint-resume in the browser, alone: the card on the new-session screen, and the Recovery page."""

import re
import shutil

import pytest
from playwright.sync_api import expect
from support.checkpoint_helpers import OTHER_PLUGINS, bash, folder, todos, work_until_it_hangs, write
from support.web_ui import wait_until_listed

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
    expect(ui.page.get_by_text(re.compile("^(Reconnecting|Connected|Loading models|Untitled)"))).to_have_count(0)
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

    origin = ui.page.locator(".checkpoint-resume-origin")
    origin.get_by_text("This session picks up “Login form”").click()
    expect(origin.locator(".checkpoint-resume-summary")).to_have_text(shown)
    button(origin, "Open original").click()
    expect(ui.questions).to_contain_text(TASK)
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
    running = cut_short(dsh, project, "进行中", "整理文档", write("a.md"), write("b.md"))
    ui = open_ui(dsh, locale="zh-CN", dark=True)
    page, entry = ui.page.locator(".checkpoint-resume-page"), button(ui.page, "恢复")
    cart, orders = (page.get_by_role("article", name=title) for title in ("购物车", markup))
    new_session(ui)
    expect(ui.page.locator(".checkpoint-resume-card article")).to_have_count(2)
    ui.send("/recover what")
    expect(ui.page.locator(".checkpoint-resume-reply")).to_contain_text("用法：")

    entry.click()
    size = ui.page.viewport_size
    ui.page.set_viewport_size({"width": 390, "height": 700})
    for part in (cart.locator("footer > span"), button(cart, "继续"), button(cart, "忽略")):
        expect(part).to_be_in_viewport(ratio=1)
    assert cart.locator("footer > span").evaluate("it => it.clientWidth > 100 && it.scrollWidth <= it.clientWidth")
    ui.page.set_viewport_size(size)

    # The next session's button may be under the pointer by the second click.
    button(cart, "忽略").click()
    button(orders, "忽略").dispatch_event("click", {"detail": 2})
    expect(cart).to_have_count(0)
    button(page, "撤销").click()
    expect(page.get_by_role("article")).to_have_count(2)
    expect(orders.get_by_role("heading")).to_have_text(markup)
    expect(cart).to_contain_text("上次会话执行到：")
    expect(page.get_by_role("region", name="暂不可恢复")).to_contain_text("该会话仍在运行")
    dsh.call("checkpoint-resume/dismiss", sessionId=running)
    button(orders, "继续").click()
    expect(orders.get_by_role("alert")).to_contain_text(f"{doomed} 已不存在")
    assert not doomed.exists()
    button(orders, "忽略").click()
    expect(orders).to_have_count(0)
    assert (folder(dsh.home) / f"{lost}.completed.json").exists()

    button(cart, "打开原会话").click()
    expect(ui.questions).to_contain_text("修复购物车的合计")
    for words, reply in {"": "购物车（已停止", "what": "用法：", "resume nothing": "没有可交接的内容"}.items():
        assert reply in dsh.run_command(kept, f"/recover {words}")["text"]

    # dsh hides a session that has had no prompt, so one made elsewhere is reached from this page.
    new = dsh.call("checkpoint-resume/resume", sessionId=kept)["newSessionId"]
    entry.click()
    button(cart, "打开").click()
    card = ui.page.locator(".checkpoint-resume-card")
    expect(card).to_contain_text("本会话接续“购物车”")
    expect(card).to_contain_text("定时任务和排队中的消息（如有）仍留在原会话中")
    assert dsh.run_command(kept, "/recover resume")["text"].startswith(f"已交接到 {new}。")
    button(card, "忽略").click()
    dsh.wait_for(lambda: dsh.sessions.get(new).archived)
    entry.click()
    expect(page.get_by_role("region", name="未完成")).to_contain_text("购物车")
    assert ui.errors == []


def test_two_folders_of_one_name_a_slow_dsh_and_typed_text(dsh, project, open_ui, tmp_path):
    (twin := tmp_path / "archive" / "shop").mkdir(parents=True)
    here = stopped(dsh, project, "Cart", "totals")
    stopped(dsh, twin, "Orders", "orders")
    dsh.ask(dsh.create_session(project), "Hello")  # a tab opens in the workspace that was used last
    ui = open_ui(dsh)
    card, held = ui.page.locator(".checkpoint-resume-card"), []
    new_session(ui)
    expect(card.get_by_role("heading", level=3)).to_have_text(["Cart", "Orders"])
    expect(card.locator("footer > span")).to_contain_text([f"{tmp_path.name}/shop", "archive/shop"])

    def answer_one_poll_late(route):
        held.append((route, route.fetch()))
        if len(held) > 1:
            earlier, response = held.pop(0)
            earlier.fulfill(response=response)

    ui.page.route("**/checkpoint-resume/list", answer_one_poll_late)
    dsh.rpc("session/rename", request={"sessionId": here, "title": "Renamed"})
    expect(card).to_contain_text("Renamed")
    ui.page.unroute_all(behavior="ignoreErrors")

    ui.composer.click()
    ui.page.keyboard.insert_text("Mind the rounding")
    note = {"name": "rules.txt", "mimeType": "text/plain", "buffer": b"Round up."}
    ui.page.locator("input[type=file]").first.set_input_files(note)
    expect(ui.page.get_by_text("rules.txt")).to_be_visible()
    button(card, "Resume").first.click()
    expect(card).to_contain_text("This session picks up “Renamed”")
    expect(ui.composer).to_have_text("Mind the rounding")
    expect(ui.page.get_by_text("rules.txt")).to_be_visible()
    assert ui.errors == []


def test_handing_over_on_demand(dsh, project, open_ui):
    sessions = {}
    for title, *work in (["Chat"], ["Notes", write("notes.md")], ["Plan", write("plan.md")]):
        dsh.model.when(f"About {title}", *work)
        sessions[title] = dsh.create_session(project)
        dsh.ask(sessions[title], f"About {title}")
        dsh.rpc("session/rename", request={"sessionId": sessions[title], "title": title})
        dsh.wait_for(lambda title=title: dsh.sessions.title(dsh.sessions.get(sessions[title])) == title)
    ui = open_ui(dsh)
    card = ui.page.locator(".checkpoint-resume-card")

    ui.open_session(sessions["Chat"])
    button(ui.page, "Hand over").click()
    expect(ui.page.get_by_text("There is nothing to hand over")).to_be_visible()

    ui.open_session(sessions["Notes"])
    expect(ui.questions).to_contain_text("About Notes")
    button(ui.page, "Hand over").click()
    expect(card).to_contain_text("edited notes.md")
    expect(card).to_contain_text("schedules and queued messages stay in the original session")

    ui.open_session(sessions["Plan"])
    expect(ui.questions).to_contain_text("About Plan")
    ui.send("/recover resume")
    expect(card).to_contain_text("edited plan.md")

    ui.open_session(sessions["Notes"])
    expect(ui.questions).to_contain_text("About Notes")
    button(ui.page, "Open the new session").click()
    expect(card).to_contain_text("This session picks up “Notes”")
    assert ui.errors == []
