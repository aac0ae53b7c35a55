"""Every way out gives the same diff, and holds a rescued file's content back unless that file is named."""

import pytest
from support.history_tools import SESSION, output, story
from support.store_tools import files

from recover_context.engine import Lineage, Rewind

__all__ = ["story"]  # a fixture


def harm_a_secret(story, command):
    story.bench.write(".gitignore", ".env\n")
    story.bench.write("conf/.env", "KEY=secret\n")
    story.ask(command)
    story.ask()


@pytest.mark.parametrize("command", [("diff", "last", 1), ("show", "last", 1), ("compare", "last:1", "last:2")])
def test_a_rescued_file_is_printed_only_if_it_is_named(story, command):
    harm_a_secret(story, "rm conf/.env")
    for extra in ([], ["conf"], ["."], *[["--json"]] * (command[0] == "diff")):
        result = files(*command, *extra)
        assert (result.exit_code, ".env" in result.output, "secret" in result.output) == (0, True, False)
    assert "KEY=secret" in output(*command, "conf/.env")


@pytest.mark.parametrize(
    ("command", "reason"), [("rm conf/.env", None), ("echo KEY=other > conf/.env", "not-stored")], ids=["rm", "write"]
)
def test_a_page_gets_a_rescued_file_only_on_request(story, command, reason):
    harm_a_secret(story, command)
    workspace, [file] = story.bench.workspace, story.page().turns[1].files

    def both(**options):
        yield workspace.history.diff(file.path, file.first, file.last, **options)
        yield from workspace.previews.diffs(Rewind(Lineage(SESSION), 1), [file.path], **options)

    assert [(each.text, each.reason) for each in both()] == [("", "hidden")] * 2
    assert [("KEY=secret" in each.text, each.reason) for each in both(reveal=True)] == [(True, reason)] * 2


def test_a_small_change_to_a_large_file_is_shown_everywhere(story):
    story.bench.write("big.txt", "".join(f"this is line {number}\n" for number in range(90_000)))
    story.ask("sed -i 's/line 500$/edited/' big.txt; chmod +x big.txt")
    [file] = story.page().turns[0].files
    page = story.bench.workspace.history.diff(file.path, file.first, file.last).text
    for text in (output("show", "last", 1), output("diff", "last", 1), page):
        assert ("this is edited" in text, "mode 100755" in text, len(text) < 500) == (True, True, True)
