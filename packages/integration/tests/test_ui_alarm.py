"""The bar that tells of a loss, in the browser. Judged by the files and by git."""

import re
import subprocess

from playwright.sync_api import expect
from support.rewind_scene import bash, write
from support.rewind_ui import scene, scene_in, shared_dsh, shared_tab

__all__ = ["scene", "scene_in", "shared_dsh", "shared_tab"]  # fixtures


def git(scene, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com")
    return subprocess.run(["git", *identity, *arguments], cwd=scene.folder, check=True, capture_output=True).stdout


def stage_project(scene):
    scene.put({"app.py": "print()\n", ".gitignore": ".env\n", ".env": "KEY=1\n"})
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(scene, *arguments)


def test_a_deleted_project_is_told_at_once_and_one_button_leads_back(scene):
    stage_project(scene)
    scene.ask("Hello", write("plan.md"))
    scene.open()
    scene.ask("Clean up", write("kept.md"), bash(f"cd .. && rm -rf {scene.folder.name}"))
    bar = scene.bar("alarm")
    expect(bar).to_contain_text("The agent deleted the whole workspace")
    scene.page.reload()
    expect(bar).to_be_visible(timeout=60_000)
    bar.get_by_role("button", name="Bring it back").click()
    expect(scene.row(".env")).to_contain_text("Bring back")
    scene.dialog.locator(".rewind-confirm").click()
    expect(bar).to_have_count(0)
    assert ((scene.folder / ".env").read_text(), git(scene, "log", "--format=%s")) == ("KEY=1\n", b"first\n")
    assert git(scene, "status", "--short") == b"?? kept.md\n?? plan.md\n"


def test_the_bar_fits_a_phone_in_chinese_and_stays_closed(scene):
    stage_project(scene)
    scene.put({f"笔记/<b>{n}.md": str(n) for n in range(12)})
    scene.ask("清理一下", bash("rm -rf .git 笔记"))
    scene.open(locale="zh-CN")
    scene.page.set_viewport_size({"width": 390, "height": 800})
    bar = scene.bar("alarm")
    expect(bar).to_contain_text(re.compile("智能体删除了 .git.*已保存.*<b>0.md"))
    expect(bar.get_by_role("button", name="找回")).to_be_in_viewport(ratio=1)
    bar.get_by_role("button").last.click()
    expect(bar).to_have_count(0)
    with scene.page.expect_response(re.compile("recover-context/alarms")):
        scene.page.reload()
    expect(scene.composer).to_be_visible()
    expect(bar).to_have_count(0)
