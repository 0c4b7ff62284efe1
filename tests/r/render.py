"""Write the R source of the fixed scripts: python -m tests.r.render

Then `Rscript tests/r/<area>.R` remakes the reference of each area in MODULES.
"""

import inspect
from pathlib import Path

from tests.r import course_scripts, whole_scripts, workflows
from tests.r.translate import to_r

MODULES = {"whole_scripts": whole_scripts, "workflows": workflows, "course_scripts": course_scripts}


def scripts(area):
    """An area's scripts by name, in the order in which they are written."""
    members = vars(MODULES[area]).items()
    return {name: value for name, value in members if inspect.isgeneratorfunction(value)}


def r_path(area):
    return Path(__file__).with_name(f"{area}.R")


def r_source(area):
    parts = [
        f"# Written from {area}.py by `python -m tests.r.render`. Make changes there.\n"
        'source("tests/r/script_support.R")\nscripts <- list()',
        *(f"scripts${name} <- {to_r(inspect.getsource(f))}" for name, f in scripts(area).items()),
        f'write_reference(lapply(scripts, run_script), "{area}")\n',
    ]
    return "\n\n".join(parts)


if __name__ == "__main__":
    for area in MODULES:
        r_path(area).write_text(r_source(area), encoding="utf-8")
