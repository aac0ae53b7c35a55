"""What the session that a slash command moved to shows of it, in a browser."""

from playwright.sync_api import expect
from support.rewind_scene import write
from support.rewind_ui import scene, scene_in, shared_dsh, shared_tab

__all__ = ["scene", "scene_in", "shared_dsh", "shared_tab"]  # fixtures


def test_the_new_session_lists_the_files_of_a_rewind_and_of_a_switch(scene):
    scene.ask("Begin", write("kept.txt"))
    scene.ask("Go on", write("later.txt"))
    scene.open()
    scene.command("/rewind last")
    expect(bar := scene.bar("undo")).to_contain_text("Rewound to before turn 2")
    bar.get_by_text("Files", exact=True).click()
    expect(bar.get_by_text("later.txt")).to_be_visible()

    scene.retype("")
    scene.command("/rewind switch 1")
    expect(bar).to_contain_text("Switched to this attempt")
    assert set(scene.files()) == {"kept.txt", "later.txt"}

    scene.undo()
    expect(scene.bar("redo")).to_be_visible()
    scene.send("Something new")
    expect(scene.bar("redo")).to_have_count(0)  # it would now leave that turn behind
