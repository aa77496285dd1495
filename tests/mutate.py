"""Break each formula in tests/mutants.json, in a copy of the source, and see its test fail."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TESTS_FAILED = 1  # pytest has other codes for an error or a missing test


def outcome(mutant, copy):
    path = copy / mutant["file"]
    source = path.read_text()
    if source.count(mutant["right"]) != 1:
        return "STALE"
    path.write_text(source.replace(mutant["right"], mutant["wrong"]))
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-x", *mutant["tests"].split()],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(copy / "src")},
        capture_output=True,
    )
    path.write_text(source)
    return "caught" if run.returncode == TESTS_FAILED else "MISSED"


with tempfile.TemporaryDirectory() as scratch:
    shutil.copytree(ROOT / "src", Path(scratch) / "src")
    outcomes = []
    for mutant in json.loads((ROOT / "tests" / "mutants.json").read_text()):
        outcomes.append(outcome(mutant, Path(scratch)))
        print(f"{outcomes[-1]:<7}{mutant['file']}: {mutant['wrong']}", flush=True)
sys.exit(set(outcomes) != {"caught"})
