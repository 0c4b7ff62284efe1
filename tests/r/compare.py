"""Draw random whole scripts, run them in R and in knnframe, and report every mismatch.

    python -m tests.r.compare --scripts 200 --seed 1

Run it from the repository root, with Rscript (tidymodels, kknn, caret, jsonlite) on the PATH. R
takes about a second for each script. Rows must match exactly and numbers to 1e-9. A script that
differs only for a reason in departures.py, that meets an unseen level, or that stops in both
languages for one reason, is counted apart. Any other mismatch makes the exit status 1.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import combinations
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import knnframe as kf
from tests.r.departures import DEPARTURES
from tests.r.random_course_scripts import CourseWriter
from tests.r.random_scripts import ScriptWriter
from tests.r.running import HELPERS, ROOT, differences, run_script
from tests.r.translate import to_r

MATCH, MISMATCH = "match", "MISMATCH"
UNSEEN = "stop because a held-out row has a level that no training row had"
NO_BEST = "stop in both languages, as the metric is undefined for every candidate"
RUN_IN_R = """
for (path in readLines("stdin")) {
  script <- source(path)$value
  write_json_exactly(run_script(script), sub("R$", "json", path))
  cat(path, "\\n")
  flush(stdout())
}
"""


def draw_script(seed, number, path):
    """A frame, and the source of a function `script` that reads it from `path`."""
    kind = CourseWriter if number % 3 == 2 else ScriptWriter
    writer = kind(np.random.default_rng([seed, number]))
    source = writer.source(path)
    return writer.table.frame, source


def write_script(folder, seed, number, r_code=""):
    """Write a script's data and both its sources. R's earlier result stays if none changed."""
    stem = folder / f"script_{seed}_{number}{'_again' if r_code else ''}"
    frame, source = draw_script(seed, number, stem.with_suffix(".csv").as_posix())
    support = Path(__file__).with_name("script_support.R").read_text(encoding="utf-8")
    in_r = f"{support}{r_code}\n{to_r(source)}\n"
    texts = {".csv": frame.write_csv(null_value="NA"), ".py": source, ".R": in_r}
    for suffix, text in texts.items():
        path = stem.with_suffix(suffix)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            stem.with_suffix(".json").unlink(missing_ok=True)
    return stem


def results_from_r(stems):
    """R's result for each script, as soon as one R process has it."""
    due = [stem for stem in stems if not stem.with_suffix(".json").exists()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["Rscript", "-e", RUN_IN_R], cwd=ROOT, **pipes) as r:
        r.stdin.writelines(f"{stem.with_suffix('.R')}\n" for stem in due)
        r.stdin.close()
        for stem in stems:
            if stem in due and not any(stem.name in line for line in r.stdout):
                sys.exit(f"R stopped at {stem}.R")
            yield json.loads(stem.with_suffix(".json").read_text(encoding="utf-8"))


def run_source(source):
    names = {"kf": kf, "pl": pl, **HELPERS}
    exec(source, names)
    return run_script(names["script"])


def run_or_crash(source):
    try:
        return run_source(source)
    except Exception as error:  # noqa: BLE001 (one crash must not end the comparison)
        return {"records": {}, "error": f"it crashed with {type(error).__name__}: {error}"}


def mismatches(ours, theirs):
    """A line for each way in which a script's run is not R's. Neither may stop early."""
    runs = {"knnframe": ours, "R": theirs}
    stops = [f"{who} stopped: {run['error']}" for who, run in runs.items() if run["error"]]
    return [*differences(ours, theirs), *stops]


def known_reason(source, run_in_r):
    """The fewest departures that explain every mismatch of a script, or None."""
    possible = [item for item in DEPARTURES if any(sign in source for sign in item.signs)]
    for count in range(1, len(possible) + 1):
        for chosen in combinations(possible, count):
            theirs = run_in_r("".join(item.r_code for item in chosen))
            with ExitStack() as stack:
                for patch in (patch for item in chosen for patch in item.patches):
                    stack.enter_context(mock.patch.object(*patch))
                if not mismatches(run_or_crash(source), theirs):
                    return "differ because " + "; and ".join(item.reason for item in chosen)
    return None


def known_stop(ours, theirs):
    """Why knnframe was right to stop, if all went as in R until then; or None."""
    error = ours["error"] or ""
    if differences(ours, theirs) or error.startswith("it crashed"):
        return None
    if "step_novel(" in error:  # R then stops too, or gives NA
        return UNSEEN
    # This is what caret and tune say when a metric has no values.
    has_no_best = (theirs["error"] or "").startswith(("Stopping", "No results are available."))
    stops_there = has_no_best and list(theirs["records"]) == list(ours["records"])
    return NO_BEST if stops_there and "is undefined for every candidate" in error else None


def rerun_in_r(folder, seed, number, r_code):
    [result] = results_from_r([write_script(folder, seed, number, r_code)])
    return result


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scripts", type=int, default=200, help="how many scripts to draw")
    parser.add_argument("--seed", type=int, default=1, help="another seed draws other scripts")
    parser.add_argument("--only", type=int, help="run just the script with this number")
    parser.add_argument("--folder", type=Path, help="keep the files here, and reuse R's results")
    options = parser.parse_args(arguments)
    if not shutil.which("Rscript"):
        parser.error("Rscript is not on the PATH. Install R with tidymodels, kknn and caret.")
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="knnframe-r-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    numbers = range(options.scripts) if options.only is None else [options.only]
    stems = [write_script(folder, options.seed, number) for number in numbers]

    counts = Counter()
    for number, stem, theirs in zip(numbers, stems, results_from_r(stems), strict=True):
        source, kind = stem.with_suffix(".py").read_text(encoding="utf-8"), MATCH
        if details := mismatches(ours := run_or_crash(source), theirs):
            rerun = partial(rerun_in_r, folder, options.seed, number)
            kind = known_stop(ours, theirs) or known_reason(source, rerun) or MISMATCH
            again = f"python -m tests.r.compare --seed {options.seed} --only {number}"
            details += [f"sources: {stem}.py and .R", f"again: {again}"]
            print(f"Script {number}: {kind}", *details, sep="\n  ", flush=True)
        counts[kind] += 1
    print(*(f"{count:5} {kind}" for kind, count in counts.most_common()), sep="\n")
    return int(MISMATCH in counts)


if __name__ == "__main__":
    sys.exit(main())
