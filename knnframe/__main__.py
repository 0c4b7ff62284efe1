"""`python -m knnframe` is the `knnframe` command."""

import sys

from knnframe.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
