"""`python -m knnframe` is the `knnframe` command."""

import sys

from knnframe.reports.cli import main

if __name__ == "__main__":
    sys.exit(main())
