"""Rows of a newer dsh. The sample was written by hand from its source, and not recorded."""

import json
from pathlib import Path

from support.checkpoint_bench import Bench


def test_patches_count_as_far_as_they_were_applied_in_the_folder_that_the_session_moved_to(dsh_home, workspace):
    bench = Bench(dsh_home, workspace)
    sample = Path(__file__).with_name("imitated-0.2.3.jsonl").read_text(encoding="utf-8")
    rows = map(json.loads, sample.replace("WORKSPACE", workspace.as_posix()).splitlines())
    bench.turn("s", "Patch it", *((row["type"], row["data"]) for row in rows))
    bench.touch("a.py", "b.py", "c.py", "tree/c.py", "tree/d.py", "tree/e.py")
    found = bench.ask("details", "s")
    assert sorted(found["changedFiles"]) == ["a.py", "b.py", "tree/c.py"]
    assert found["lastTest"]["outdated"]
