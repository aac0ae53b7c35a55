"""interrupted-resume in the browser, installed alone."""

import json
import re
from datetime import datetime, timedelta, timezone

import psutil
import pytest
from playwright.sync_api import expect
from support.changed_dsh import change
from support.core_helpers import write
from support.resume_helpers import NO_RETRIES
from support.web_ui import wait_until_listed

from dsh_recovery_core.testing import make_environment

TASKS = {
    "Migrate the orders table": "Add a currency column to orders and backfill it.",
    "Fix the flaky login test": "Find out why the login test fails one run in ten.",
    "Update the API docs": "Bring the API docs up to date.",
}
OBJECTOR = """
from dsh_recovery_core import Veto, hookimpl

@hookimpl
def recovery_veto(recovery, intent):
    if (recovery.home / "object").exists():
        return Veto("<b>not</b> during the release")
"""
# Imitates the projection by which dsh 0.2.2 shows its own Continue button.
OWN_CONTINUE = """
const any = { parse: (value) => value, safeParse: (data) => ({ success: true, data }) }
ctx.get('sessionProjections').register({
  key: 'conversationContinuation', stateVersion: 1, stateSchema: any, init: () => null,
  apply: (state, { type, data, seq }) =>
    type !== 'turn/end' ? state : data.reason.error?.code === 'SERVER' ? seq : null,
  wire: { viewSchema: any, view: (state) => state },
})
"""


@pytest.fixture
def alone(dsh):
    dsh.env["DSH_RECOVERY_DISABLE"] = "checkpoint-resume,recover-context"
    return dsh


def begin(dsh, folder, title):
    """A session that has written two files and is still thinking."""
    question = TASKS[title]
    dsh.model.when(question, [write(f"{title}.md"), write(f"{title}.txt")], {"hang": True})
    session = dsh.create_session(folder)
    dsh.rpc("session/rename", request={"sessionId": session, "title": title})
    dsh.prompt(session, question)
    dsh.wait_for(lambda: len(dsh.model.asked(question)) == 2, "the second step")
    return session


def continuations(dsh, title):
    """In the last request that the session's model got."""
    return sum(text.startswith("[Auto-resume") for text in dsh.model.texts(dsh.model.asked(TASKS[title])[-1]))


def open_settings(page, more, section):
    page.get_by_text(more, exact=True).click()
    page.get_by_role("menuitem").first.click()
    page.get_by_role("dialog").get_by_role("button", name=section).click()
    return page.locator(".interrupted-resume-settings")


def contrast(tag, tone):
    """WCAG's ratio for a tag in that tone, over all the backgrounds behind it."""
    colours = tag.evaluate(
        """(tag, tone) => {
          tag.dataset.tone = tone
          const layers = [getComputedStyle(tag).color]
          for (let each = tag; each; each = each.parentElement) layers.unshift(getComputedStyle(each).backgroundColor)
          const pixel = new OffscreenCanvas(1, 1).getContext('2d')
          return ['white', ...layers].map((fillStyle) => {
            Object.assign(pixel, { fillStyle }).fillRect(0, 0, 1, 1)
            return [...pixel.getImageData(0, 0, 1, 1).data].slice(0, 3).map((part) => part / 255)
          }).slice(-2)
        }""",
        tone,
    )
    linear = [[v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in colour] for colour in colours]
    dark, light = sorted(0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05 for r, g, b in linear)
    return light / dark


def test_after_a_kill_with_the_tab_open(alone, model, tmp_path, open_ui):
    (folder := tmp_path / "shop").mkdir()
    alone.python = make_environment(tmp_path / "env", {"release-freeze": OBJECTOR})
    dsh = alone.configure("[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 600000\n").install().start()
    model.when("[Auto-resume", {"text": "The notes were saved before the crash, so I will go on from there."})
    orders, login, docs = TASKS
    sessions = {title: begin(dsh, folder, title) for title in TASKS}
    ui = open_ui(dsh)
    page = ui.page
    ui.open_session(sessions[orders])
    banner = page.get_by_role("region", name="Auto-resume")
    marks = page.get_by_role("tree").get_by_role("img", name="Interrupted")
    expect(ui.questions).to_have_count(1)
    expect(banner).to_have_count(0)
    for title, session in sessions.items():
        wait_until_listed(dsh, session, title)

    dsh.kill()
    dsh.start(port=dsh.port)
    expect(banner).to_contain_text("Turn 1 was cut off")
    expect(banner.get_by_role("timer")).to_have_text(re.compile(r"Continuing in \d+ min( \d+ s)?\."))
    expect(banner).to_contain_text("2 other sessions are counting down")
    page.reload()  # dsh puts its own dot on a row that stopped while the tab was on another
    ui.open_session(sessions[orders])
    expect(marks).to_have_count(3)
    expect(banner.get_by_role("timer")).to_be_visible()
    ui.composer.hover()
    ui.picture("resume-countdown")
    banner.get_by_role("button", name="Continue now").press("Enter")
    expect(page.get_by_text("The notes were saved before the crash")).to_be_visible()
    expect(banner).to_have_count(0)

    page.get_by_role("region", name="Other interrupted sessions").get_by_role("button", name=login).click()
    banner.get_by_role("button", name="Skip").click()
    expect(banner).to_contain_text("It will not continue by itself: the user skipped it.")
    expect(marks).to_have_count(1)

    (dsh.home / "object").touch()
    ui.open_session(sessions[docs])
    expect(banner).to_contain_text("release-freeze objects: <b>not</b> during the release")
    banner.get_by_role("button", name="Continue anyway").click()
    dsh.wait_for(lambda: continuations(dsh, docs), "the forced continuation")
    assert [continuations(dsh, title) for title in TASKS] == [1, 0, 1]

    settings = open_settings(page, "More", "Auto-resume")
    expect(settings.get_by_role("status")).to_contain_text("Running")
    expect(settings.get_by_role("definition")).to_have_text(["2", "12 h", "10 min", "30"])
    row = settings.get_by_role("region", name="Handled sessions").get_by_role("row").last
    expect(row.get_by_role("cell")).to_have_text([orders, "1", "1", re.compile(r"\d:\d\d")])
    expect(settings.get_by_role("region", name="Recent log")).to_contain_text(f"{login} turn 1: skipped by the user")
    expect(settings.get_by_role("region", name="State folder")).to_contain_text(str(dsh.home / "interrupted-resume"))
    ui.picture("resume-settings")

    chinese = open_ui(dsh, locale="zh-CN", dark=True, time_zone="Asia/Shanghai")
    chinese.open_session(sessions[login])
    expect(chinese.page.get_by_role("region", name="自动续跑")).to_contain_text("不会自动继续：你已选择跳过。")
    settings = open_settings(chinese.page, "更多", "自动续跑")
    expect(settings.get_by_role("status")).to_contain_text("运行中")
    expect(settings.get_by_role("row").filter(has_text=login)).to_contain_text("你已选择跳过")
    skipped = next(
        line for line in dsh.get("/api/interrupted-resume/status").json()["log"] if "skipped by" in line["text"]
    )
    clock = datetime.fromisoformat(skipped["time"]).astimezone(timezone(timedelta(hours=8))).strftime("%H:%M:")
    log = settings.get_by_role("region", name="最近日志")
    expect(log).to_contain_text(re.compile(rf"{clock}\d\d\] {login} 第 1 轮：你已跳过"))
    assert ui.errors == chinese.errors == []


def test_a_dry_run_says_so_and_a_countdown_runs_out(alone, workspace, open_ui):
    dsh = alone.configure("[interrupted-resume]\ndry_run = true\nstartup_delay_ms = 0\n").install().start()
    title = next(iter(TASKS))
    session = begin(dsh, workspace, title)
    ui = open_ui(dsh)
    ui.open_session(session)
    banner = ui.page.get_by_role("region", name="Auto-resume")
    expect(ui.questions).to_have_count(1)

    dsh.kill()
    dsh.start(port=dsh.port)
    expect(banner).to_contain_text("this is a dry run")
    expect(banner.get_by_role("button")).to_have_count(0)
    expect(open_settings(ui.page, "More", "Auto-resume").get_by_role("status")).to_contain_text("Dry run")
    ui.page.keyboard.press("Escape")
    assert continuations(dsh, title) == 0

    # The Python side reads the config anew, and the tab stays connected, so it sees the whole countdown.
    dsh.configure("[interrupted-resume]\nstartup_delay_ms = 8000\nquiet_ms = 0\n")
    psutil.Process(dsh.bridge()["sidecarPid"]).kill()
    expect(banner.get_by_role("timer")).to_have_text(re.compile(r"Continuing in \d s\."))
    expect(banner).to_have_count(0)
    dsh.wait_for(lambda: continuations(dsh, title), "the continuation")
    dsh.wait_idle(session)
    assert (continuations(dsh, title), ui.errors) == (1, [])


def test_on_the_default_config(dsh, model, workspace, open_ui):
    """With every plugin, and no `recovery.toml`."""
    (dsh.home / "cordis.patch.yml").write_text(NO_RETRIES)
    dsh.install().start()
    orders, login, docs = TASKS
    sessions = {title: begin(dsh, workspace, title) for title in TASKS}
    dsh.rpc("session/cancel", request={"sessionId": sessions[docs]})
    limited = dsh.create_session(workspace)
    dsh.rpc("session/rename", request={"sessionId": limited, "title": "Rate limited"})
    model.when("Sum up.", {"status": 429})
    dsh.ask(limited, "Sum up.")
    ui = open_ui(dsh)
    page, banner = ui.page, ui.page.get_by_role("region", name="Auto-resume")
    ui.open_session(limited)
    expect(banner).to_contain_text("Turn 1 ended in an error.")
    expect(banner.get_by_role("button")).to_have_text(["Always retry", "Continue now"])

    settings = open_settings(page, "More", "Auto-resume")
    rows = settings.get_by_role("region", name="Stopped and failed sessions").get_by_role("row")
    expect(rows.filter(has_text=docs)).to_contain_text("the user stopped it")
    expect(rows.filter(has_text="Rate limited")).to_contain_text("429")
    page.keyboard.press("Escape")
    banner.get_by_role("button", name="Continue now").click()
    dsh.wait_for(lambda: model.asked("ended early, in an error (RATE_LIMIT)"), "the continuation after the error")

    ui.open_session(sessions[orders])
    for title, session in sessions.items():
        wait_until_listed(dsh, session, title)
    dsh.kill()
    dsh.start(port=dsh.port)
    dsh.call("interrupted-resume/skip", sessionId=sessions[login])
    assert dsh.call("checkpoint-resume/resume", sessionId=sessions[login])["newSessionId"]
    expect(banner.get_by_role("timer")).to_have_text(re.compile(r"Continuing in \d+ s\."))
    expect(page.get_by_text("Auto-resume continued this session")).to_be_visible()
    dsh.wait_for(lambda: continuations(dsh, orders), "the continuation")

    page.get_by_role("treeitem").filter(has=page.get_by_text(login, exact=True)).last.click()
    expect(banner).to_contain_text("This session was handed over.")
    expect(banner.get_by_role("button", name="Continue now")).to_have_count(0)
    assert ([continuations(dsh, title) for title in TASKS], ui.errors) == ([1, 0, 0], [])


def test_other_endings_on_a_phone_in_chinese(dsh, model, workspace, open_ui):
    patch = change(dsh, OWN_CONTINUE).home / "cordis.patch.yml"
    patch.write_text(json.dumps([*json.loads(patch.read_text()), *json.loads(NO_RETRIES)]))
    dsh.configure("langauge = 'zh'\n").install().start()
    steps = {
        "Long": {"text": "The first half of", "stop": "max_tokens"},
        "Full": {"status": 400, "message": "The maximum context length is 128000 tokens."},
        "Down": {"status": 503},
        "Hurt": {"hang": True},
    }
    sessions = {title: dsh.create_session(workspace) for title in steps}
    for title, session in sessions.items():
        dsh.rpc("session/rename", request={"sessionId": session, "title": title})
        model.when(f"{title}.", [write(f"{title}.md"), write(f"{title}.txt")], steps[title])
        dsh.prompt(session, f"{title}.")
        dsh.wait_for(lambda title=title: len(model.asked(f"{title}.")) > 1, "the second step")
        if title != "Hurt":
            dsh.wait_idle(session)
    for title, session in sessions.items():
        wait_until_listed(dsh, session, title)
    dsh.kill()
    with open(dsh.sessions.get(sessions["Hurt"]).log, "ab") as log:
        log.write(bytes(4096))
    ui = open_ui(dsh.start(), locale="zh-CN")
    page, banner = ui.page, ui.page.get_by_role("region", name="自动续跑")

    def visit(title, text):
        page.set_viewport_size({"width": 1280, "height": 800})
        ui.open_session(sessions[title])
        page.set_viewport_size({"width": 390, "height": 700})
        expect(banner).to_contain_text(text)
        for each in (banner, *banner.get_by_role("button").all()):
            expect(each).to_be_in_viewport(ratio=0.99)
        ui.picture(f"phone-{title}")

    visit("Hurt", f"dsh-recovery repair {sessions['Hurt']}")
    assert not dsh.sessions.is_held(dsh.sessions.get(sessions["Hurt"])), "the command would be refused"
    visit("Down", "第 1 轮因错误而结束")
    expect(banner.get_by_role("button")).to_have_text(["总是自动重试"])
    visit("Long", "第 1 轮达到了模型的输出上限")
    expect(page.locator(".dsh-recovery-notice")).to_contain_text("unknown key `langauge`")
    banner.get_by_role("button", name="总是自动重试").click()
    expect(banner.get_by_role("timer")).to_be_visible()
    assert "continue_after_errors = true" in (dsh.home / "recovery.toml").read_text()
    banner.get_by_role("button", name="立即继续").click()
    dsh.wait_for(lambda: model.asked("reached the output limit"), "the continuation")

    visit("Full", "对话超出了模型的上下文长度")
    expect(banner.get_by_role("button")).to_have_text(["交接"])
    banner.get_by_role("button").click()
    dsh.wait_for(lambda: dsh.call("interrupted-resume/verdict", sessionId=sessions["Full"])["claimedAs"] == "hand-over")
    expect(banner).to_have_count(0)  # the new session is open

    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_role("button", name="恢复", exact=True).click()
    tag = page.locator(".checkpoint-resume-page .dsh-recovery-tag").first
    expect(tag).to_be_visible()
    for theme in ("light", "dark"):
        page.evaluate("(dark) => document.body.toggleAttribute('data-ds-dark-theme', dark)", theme == "dark")
        ratios = {tone: contrast(tag, tone) for tone in ("success", "warning", "danger", "info", "neutral", "outline")}
        assert min(ratios.values()) >= 4.5, (theme, ratios)
    assert ui.errors == []
