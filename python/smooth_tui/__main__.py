"""The `smooth-tui` command."""

import signal
import sys

from . import _core


def main() -> int:
    # Python's handler would only note a Ctrl-C, to act on it once the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main(["smooth-tui", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
