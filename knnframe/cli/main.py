"""The `knnframe` command. Results go to standard output, and all else to standard error."""

import io
import os
import sys

from knnframe.cli.analysis import analyse
from knnframe.cli.options import parse_options
from knnframe.cli.plan import make_plan
from knnframe.cli.script import as_script
from knnframe.cli.wording import for_command_line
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
        _tell(f"error: {for_command_line(error.message)}")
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
        plan = make_plan(options)
        findings = analyse(plan) if options.report or not options.show_code else None
    # A tuning run and the last fit often have the same thing to say.
    lines = (line for text in warnings for line in for_command_line(text).splitlines())
    advice = list(dict.fromkeys(lines))
    for note in advice:
        _tell(f"note: {note}")
    if options.report:
        _tell(f"wrote {options.report}")
    if findings is None or options.show_code:
        return as_script(plan)
    if options.format == "json":
        return findings.as_json(advice)
    return findings.as_csv() if options.format == "csv" else findings.as_table()


def _tell(message: str) -> None:
    print("knnframe:", *message.splitlines(), file=sys.stderr)
