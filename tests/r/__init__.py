"""Values that real R wrote. Each `<area>.R` here remakes `reference/<area>.json`."""

import json
from functools import cache
from pathlib import Path


@cache
def reference(area):
    path = Path(__file__).parent / "reference" / f"{area}.json"
    return json.loads(path.read_text(encoding="utf-8"))
