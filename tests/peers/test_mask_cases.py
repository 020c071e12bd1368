"""Mask cases that were taken from the vendors' documents and parsers."""

import json

import pytest

from support.command import devices
from support.peers import SHARED

CASES = json.loads((SHARED / "facts/visibility-cases.json").read_text())


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["vendor"] in ("amd", "nvidia")], ids=lambda case: case["id"]
)
def test_case(case, root):
    for position, uuid in enumerate(case.get("uuids") or [None] * case["device_count"]):
        at = f"{position + 1:02x}:00.0"
        if case["vendor"] == "nvidia":
            root.add_nvidia(at, position, uuid=uuid)
            continue
        (node,) = root.add_amd(at, **({"unique_id": int(uuid[4:].replace("XX", "0"), 16)} if uuid else {}))
        if position in case.get("inaccessible", []):
            (root / f"dev/dri/renderD{128 + node}").unlink()
    found = devices(root, env=case["env"])
    seen = sorted((gpu["ordinal"], position) for position, gpu in enumerate(found) if gpu["status"] == "usable")
    assert seen == list(enumerate(case["visible"]))
    assert {gpu["status"] for gpu in found} <= {"usable", "hidden"}
