"""The ``truefit`` command, which starts without NumPy."""

import signal
import sys

from truefit import _core


def main() -> int:
    """Run the command line on `sys.argv`, and return its exit status."""
    # Python's handler only sets a flag, which nothing would read until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(["truefit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
