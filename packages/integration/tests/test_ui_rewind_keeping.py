"""Rewind and edit keep what the user chose, and end in a session. Judged by the files and the model's request."""

import base64
import json
import re

from playwright.sync_api import expect
from support.rewind_scene import Chat, bash, write
from support.rewind_ui import EDIT, PIXEL, REWIND, scene, scene_in, shared_dsh, shared_tab
from support.web_ui import WebUi

__all__ = ["scene", "scene_in", "shared_dsh", "shared_tab"]  # fixtures

PRO = {"provider": "deepseek-official", "model": "deepseek-v4-pro", "reasoningEffort": "max"}
KEEP_TOASTS = """() => {
  window.toasts = []
  const note = () => toasts.push(...[...document.querySelectorAll('[role=alert]')].map((each) => each.textContent))
  new MutationObserver(note).observe(document.body, { childList: true, subtree: true })
}"""


def comparable(request):
    """The request without what differs between any two sessions: ids and times."""
    request = {key: value for key, value in request.items() if key != "dsh_session_log"}
    text = json.dumps(request, indent=1, ensure_ascii=False)
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID", text)
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+|(\d+[hm] ?)*\d+s\b", "TIME", text).splitlines()


def test_an_edit_asks_just_as_an_ordinary_send_does(scene, scene_in):
    dsh, plain, mentioned = scene.dsh, scene_in(scene.folder), scene_in(scene.folder)
    mentioned.ask("The password is swordfish")
    address = base64.urlsafe_b64encode(json.dumps(mentioned.session).encode()).decode().rstrip("=")
    question = f"Read @[Notes](dsh-session:{address}) now"
    usual = dsh.rpc("session/projections", request={"sessionId": mentioned.session})["values"]["modelSelection"]["next"]

    def choose(each):
        dsh.rpc("session/selectModel", request={"sessionId": each.session, **PRO})
        dsh.run_command(each.session, "/plan")

    def send(each, text):
        each.open()
        each.attach(("data.csv", "text/csv", b"a,b\n"))
        each.ui.send(text)
        expect(each.page.get_by_text("done", exact=True)).to_have_count(2)
        return dsh.model.requests[-1]

    for each in (scene, plain):
        each.ask("First")
    try:
        choose(plain)
        ordinary = send(plain, f"{question}, again")
        send(scene, question)
        scene.press(EDIT)
        expect(scene.composer).to_have_text(re.compile(r"^Read @?Notes now$"))
        choose(scene)
        dsh.model.requests.clear()
        scene.keys.type(", again")
        scene.keys.press("Enter")
        edited = scene.request("now, again")
    finally:
        dsh.rpc("session/selectModel", request={"sessionId": mentioned.session, **usual})  # it is the default too
    assert edited["model"] == PRO["model"]
    assert all(each in json.dumps(edited) for each in ("swordfish", "Asia/Shanghai", "data.csv", "to plan mode"))
    assert comparable(edited) == comparable(ordinary)


def test_an_edit_takes_nothing_back_on_a_guess_and_loses_no_text(scene, tmp_path):
    scene.put({"mine.txt": "old\n"})
    scene.ask("First", write("a"))
    waits = f"touch {tmp_path}/began; sleep 2.2; until test -e {tmp_path}/stop; do sleep 0.1; done"
    scene.dsh.prompt(scene.session, scene.script("Run the tests", write("b"), bash(waits)))
    scene.dsh.wait_for((tmp_path / "began").exists)
    scene.put({"mine.txt": "saved meanwhile\n"})
    (tmp_path / "stop").touch()
    scene.dsh.wait_idle(scene.session)
    scene.open()

    scene.press(EDIT)
    expect(scene.bar("edit")).to_contain_text("Sending takes back b. You will see a preview first.")
    scene.command("/rewind preview 1")
    expect(scene.page.get_by_text("Rewinding to before turn 1").first).to_be_visible()
    assert not scene.archived

    scene.composer.click()
    scene.retype("/etc/hosts is wrong")
    scene.press(EDIT, 0)
    expect(scene.composer).to_have_text("First")
    scene.keys.type(", reworded")
    scene.press(EDIT)
    expect(scene.composer).to_have_text("/etc/hosts is wrong")
    scene.bar("edit").get_by_role("button", name="Preview").click()
    scene.confirm("Cancel")

    scene.composer.press("Enter")
    scene.row("mine.txt").get_by_role("button", name="Mine", exact=True).click()
    scene.confirm("Rewind and ask")
    assert scene.context("/etc/hosts is wrong") == ["First", "/etc/hosts is wrong"]
    assert scene.files() == {"a": "x", "mine.txt": "saved meanwhile\n"}
    expect(scene.composer).to_have_text("First, reworded")


def test_a_slash_command_opens_its_session_and_undo_and_redo_stay_in_reach(scene, scene_in):
    other = scene_in(scene.folder)
    other.ask("Next door")
    image = {"type": "image", "mediaType": "image/png", "data": base64.b64encode(PIXEL).decode(), "name": "shot.png"}
    scene.dsh.prompt(scene.session, scene.script("Look at this", write("a")), extra=[image])
    scene.dsh.wait_idle(scene.session)
    scene.open()
    scene.command("/rewind show 1")
    reply = scene.page.get_by_role("group", name="The reply of /rewind")
    expect(reply).to_contain_text("created a")
    assert reply.bounding_box()["height"] > 100  # all its lines
    expect(scene.composer).to_be_focused()

    scene.command("/rewind 1")
    scene.toast("Rewound")
    expect(scene.composer).to_have_text("Look at this")
    assert scene.files() == {}

    other.open()
    scene.page.get_by_role("button", name=f"{scene.title} (rewind 1)").click()
    expect(scene.composer).to_have_text("Look at this")
    scene.command("/rewind undo")
    scene.toast("Rewind undone")
    expect(scene.ui.questions).to_contain_text("Look at this")
    expect(scene.composer).to_have_text("")
    expect(scene.composer).to_be_focused()
    assert scene.files() == {"a": "x"}

    scene.page.reload()
    scene.bar("redo").get_by_role("button", name="Redo").click()
    scene.toast("Rewound")
    expect(scene.composer).to_have_text("Look at this")
    assert scene.send("Look again") == ["Look again"]
    assert ("shot.png" in json.dumps(scene.request("Look again")["messages"]), scene.files()) == (True, {})


def test_unsent_text_and_files_move_through_undo_and_redo_once(scene):
    def press(way):
        scene.bar(way).get_by_role("button", name=way.title(), exact=True).click()
        scene.toast("Rewind undone" if way == "undo" else "Rewound")
        expect(scene.composer).to_be_focused()

    def holds(*paragraphs):
        expect(scene.composer.locator("p")).to_have_text(list(paragraphs))

    scene.ask("First", write("a"))
    scene.ask("Fix the parser", write("b"))
    scene.open()
    scene.composer.click()
    scene.keys.type("parser")
    scene.press(REWIND)
    scene.confirm()
    holds("Fix the parser", "", "parser")
    expect(scene.composer).to_be_focused()
    scene.keys.type(" notes")
    scene.attach(("notes.csv", "text/csv", b"a,b\n"))

    press("undo")
    holds("parser notes")
    scene.keys.press("Home")
    scene.keys.type("My ")
    press("redo")
    holds("Fix the parser", "", "My parser notes")

    scene.retype("Fix the lexer")
    press("undo")
    holds("Fix the lexer")
    press("redo")
    holds("Fix the lexer")
    expect(scene.page.get_by_role("button", name="Send message")).to_be_enabled()
    scene.keys.press("Enter")
    assert scene.context("Fix the lexer") == ["First", "Fix the lexer"]
    expect(scene.ui.questions.last.get_by_text("notes.csv")).to_have_count(1)
    assert "notes.csv" in json.dumps(scene.request("Fix the lexer")["messages"])


def test_a_second_tab_a_dying_python_side_and_a_reload_all_end_in_the_new_session(scene):
    scene.ask("First", write("a"))
    scene.ask("Second", write("b"))
    scene.open()
    with scene.page.context.new_page() as page:
        second = WebUi(page, scene.dsh)
        page.goto(scene.page.url)
        second.questions.last.get_by_role("button", name=EDIT).click()
        page.keyboard.type(" in the second tab")
        page.evaluate(KEEP_TOASTS)

        scene.press(EDIT)
        scene.composer.click()
        scene.retype("Through a crash")
        (scene.dsh.home / "die").touch()
        scene.keys.press("Enter")
        scene.toast("Rewound and asked again")
        expect(scene.ui.questions).to_contain_text(["First", "Through a crash"])
        assert not (scene.dsh.home / "die").exists()
        assert (scene.context("Through a crash"), set(scene.files())) == (["First", "Through a crash"], {"a"})

        expect(second.questions).to_contain_text(["First", "Through a crash"])
        expect(second.composer).to_have_text("Second in the second tab")
        page.wait_for_function("toasts.some((text) => text.includes('rewound or restored elsewhere'))")
        assert second.errors == []

    scene.composer.click()
    scene.retype("A draft")
    scene.press(REWIND)
    answered = []
    scene.page.route("**/recover-context/rewind", lambda route: answered.append(route.fetch().ok), times=1)
    scene.button("Rewind").click()
    scene.dsh.wait_for(lambda: scene.page.title() and answered)  # asking for the title lets Playwright run the handler
    scene.page.reload()
    expect(scene.composer.locator("p")).to_have_text(["Through a crash", "", "A draft"])
    assert scene.send("After the reload") == ["First", "After the reload"]
    assert len(scene.dsh.model.asked("Through a crash")) == 1


def test_a_broken_store_and_a_queue_are_named_and_the_chat_still_rewinds(scene):
    scene.ask("First", write("a"))
    schedule = {"tool": "schedule_create", "input": {"title": "Nightly", "prompt": "Check", "after_seconds": 86_400}}
    scene.start("Second", write("b"), schedule)
    scene.dsh.prompt(scene.session, scene.script("Queued"))
    scene.open()
    scene.press(EDIT)
    scene.retype("Despite the store")
    scene.keys.press("Enter")
    expect(scene.dialog).to_contain_text("1 queued message will be dropped")
    expect(scene.dialog).to_contain_text("The schedule “Nightly” will be deleted")

    lock = Chat(scene.dsh, scene.folder, scene.session).store / "lock"
    lock.unlink()
    lock.mkdir()  # now nothing can be written to the store, even by root
    try:
        scene.button("Rewind and ask").click()
        expect(scene.dialog.get_by_role("alert")).to_contain_text(re.compile("Snapshots of .* failed"))
        scene.button("Leave the files as they are").click()
        scene.confirm("Rewind and ask")
        scene.toast("there is no Undo")
        assert scene.context("Despite the store") == ["First", "Despite the store"]
        expect(scene.bar("tracking")).to_contain_text(re.compile("Snapshots of .* failed"))
    finally:
        lock.rmdir()
    assert set(scene.files()) == {"a", "b"}


def test_an_edit_follows_plan_mode_and_is_refused_where_dsh_would_refuse_it(scene):
    def told_to_plan(text):
        return "to plan mode" in json.dumps(scene.request(text)["messages"])

    scene.ask("First")
    scene.ask("Second", write("b"))
    scene.open()
    scene.press(EDIT)
    scene.keys.press("Control+a")
    scene.keys.type(f"/plan {scene.script('Think first')}")
    scene.keys.press("Enter")
    assert (scene.context("Think first"), scene.files()) == (["First", "Think first"], {})
    assert told_to_plan("Think first")
    expect(scene.page.get_by_text("done", exact=True)).to_have_count(2)
    expect(scene.bar("edit")).to_have_count(0)

    scene.page.locator("[data-chat-flow-kind=steering]").get_by_role("button", name=EDIT).click()
    scene.command("/plan off")
    expect(scene.composer).to_have_text("")
    assert scene.send("Just do it") == ["First", "Just do it"]
    assert not told_to_plan("Just do it")


def test_an_edit_that_dsh_fails_to_send_is_not_called_asked(scene):
    scene.ask("First")
    scene.ask("Second", write("b"))
    scene.open()
    scene.press(EDIT)
    scene.retype("With a table")
    scene.attach(("data.csv", "text/csv", b"a,b\n"))
    scene.page.route("**/session/prompt", lambda route: route.abort(), times=1)
    scene.composer.press("Enter")
    expect(scene.page.get_by_role("alert").filter(has_text="Rewound")).to_contain_text("not yet sent")
    expect(scene.composer).to_have_text("With a table")
    assert (scene.files(), scene.dsh.model.asked("With a table")) == ({}, [])

    scene.composer.press("Enter")
    assert scene.context("With a table") == ["First", "With a table"]
    assert "data.csv" in json.dumps(scene.request("With a table")["messages"])


def test_an_edit_stays_in_its_tab_and_neither_an_image_nor_a_stale_preview_rewinds(scene):
    dsh = scene.dsh
    scene.ask("First", write("a"))
    scene.ask("Second", write("b"))
    usual = dsh.rpc("session/projections", request={"sessionId": scene.session})["values"]["modelSelection"]["next"]
    scene.open()
    scene.press(EDIT)
    scene.retype("The edit")
    with scene.page.context.new_page() as page:
        second = WebUi(page, dsh)
        page.goto(scene.page.url)
        second.composer.fill("Typed next door")
        expect(page.locator(".rewind-bar-edit")).to_have_count(0)
        second.questions.last.get_by_role("button", name=REWIND).click()
        scene.page.reload()
        expect(scene.composer).to_have_text("The edit")

        dsh.rpc("session/selectModel", request={"sessionId": scene.session, **PRO})
        try:
            scene.attach(("new.png", "image/png", PIXEL))
            scene.composer.press("Enter")
            scene.toast("cannot read images")
            assert (set(scene.files()), scene.archived) == ({"a", "b"}, False)
        finally:
            dsh.rpc("session/selectModel", request={"sessionId": scene.session, **usual})
        held = []  # the answer waits until the second tab has taken its draft to the new session
        scene.page.route("**/recover-context/rewind", lambda route: held.append((route, route.fetch())), times=1)
        scene.composer.press("Enter")
        dsh.wait_for(lambda: scene.page.title() and held)
        expect(second.questions).to_have_count(1)
        expect(second.composer).to_have_text("Typed next door")
        held[0][0].fulfill(response=held[0][1])
        expect(scene.ui.questions.last).to_contain_text("The edit")
        assert scene.context("The edit") == ["First", "The edit"]
        expect(scene.composer).to_have_text("Typed next door")

        expect(second.questions.last).to_contain_text("The edit")
        page.get_by_role("dialog").get_by_role("button", name="Rewind", exact=True).click()
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("The session is archived")
