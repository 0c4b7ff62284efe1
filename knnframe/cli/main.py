"""The `knnframe` command. Results go to standard output, and all else to standard error."""

import io
import os
import sys
from argparse import Namespace

from knnframe.cli.analysis import analyse, as_script
from knnframe.cli.options import for_command_line, lines_for_command_line, parse_options
from knnframe.cli.plan import make_plan
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.reports.page import page_path

# A shell's codes for a mistake, for Ctrl-C and for a reader that has stopped reading.
_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    try:
        options = parse_options(arguments)
        output = _tune(options)
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Python reads a script as UTF-8, whatever the encoding of redirected output.
            encoding = "utf-8" if options.show_code else None
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        print(output, end="", flush=True)
    except KnnframeError as error:
        _tell(f"error: {for_command_line(error.message)}")
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0


def _tune(options: Namespace) -> str:
    if options.report is not None:
        page_path(options.report)  # a bad name is better found before the work than after it
    plan = make_plan(options)
    for note in plan.notes:
        _tell(f"note: {note}")
    if options.show_code and not options.report:
        return as_script(plan)
    with collected_warnings() as warnings:
        findings = analyse(plan)
    advice = [note for note in lines_for_command_line(warnings) if note not in plan.notes]
    for note in advice:
        _tell(f"note: {note}")
    if options.report:
        _tell(f"wrote {options.report}")
    if options.show_code:
        return as_script(plan)
    if options.format == "json":
        return findings.as_json([*plan.notes, *advice])
    return findings.as_csv() if options.format == "csv" else findings.as_table()


def _tell(message: str) -> None:
    print("knnframe:", *message.splitlines(), file=sys.stderr)
