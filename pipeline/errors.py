"""The error that is shown to people as a message, without a traceback."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the user can put right. The message says what, and how."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Name the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextmanager
def reported(log: logging.Logger) -> Iterator[None]:
    """End the process on an error. Only a fault in agt itself gets a traceback."""
    try:
        yield
    except (UserError, OSError) as error:  # OSError: a full disk, a missing or forbidden file
        log.error("%s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command carries on.")
        sys.exit(130)
    except Exception:
        log.exception("This is a fault in agt. Please report it.")
        sys.exit(70)
