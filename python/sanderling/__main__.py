"""Starts the `sanderling` command, which lies beside this file."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = str(Path(__file__).with_name("sanderling"))
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
