"""The `knnframe` command. Results go to standard output, and all else to standard error."""

import io
import os
import sys

from knnframe.cli.options import parse_options
from knnframe.cli.output import Findings
from knnframe.cli.rewording import in_terms_of_options
from knnframe.cli.script import write_script
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.reports.page import page_path

# A shell's codes for a mistake, for Ctrl-C and for a reader that has stopped reading.
_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    try:
        output = _tune(arguments)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        print(output, end="", flush=True)
    except KnnframeError as error:
        _tell(f"error: {error}")
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0


def _tune(arguments: list[str] | None) -> str:
    options = parse_options(arguments)
    if options.report is not None:
        page_path(options.report)  # a bad name is better found before the work than after it
    with collected_warnings() as warnings:
        script = write_script(options)
        if options.report or not options.show_code:
            script.run()
    # A tuning run and the last fit often have the same thing to say.
    advice = list(dict.fromkeys(line for text in warnings for line in text.splitlines()))
    for note in advice:
        _tell(f"note: {note}")
    if options.report:
        print(f"knnframe: wrote {options.report}", file=sys.stderr)
    if options.show_code:
        return script.text
    found = script.variables
    findings = Findings(
        found["results"],
        found["final"],
        found["best"]["neighbors"].item(),
        script.metric,
        script.left_out,
        [in_terms_of_options(note) for note in advice],
    )
    formats = {"table": findings.as_table, "csv": findings.as_csv, "json": findings.as_json}
    return formats[options.format]()


def _tell(message: str) -> None:
    print(f"knnframe: {in_terms_of_options(message)}", file=sys.stderr)
