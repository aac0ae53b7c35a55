"""What a plugin's `needs.json` leaves out is not checked at start, and would fail in the middle of drawing."""

import json
import re

import pytest
from support.manual import ROOT


@pytest.mark.parametrize("file", sorted(ROOT.glob("packages/*/src/*/ui/needs.json")), ids=lambda path: path.parts[-3])
def test_a_needs_file_lists_the_controls_services_and_slots_in_use(file):
    source = "".join(path.read_text(encoding="utf-8") for path in file.parent.rglob("*.js"))
    needs = json.loads(file.read_bytes())
    assert sorted(set(re.findall(r"\bui\.([A-Z]\w+)", source))) == needs["controls"]
    assert set(re.findall(r"\b(?:services|ctx)\.(\w+\.\w+)", source)) <= set(needs["services"])
    assert set(re.findall(r"\bslot\(\{ name: '([^']+)'", source)) <= set(needs["slots"])
