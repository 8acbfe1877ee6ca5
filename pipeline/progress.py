"""Progress bars, with an estimate of the time left."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress(
    what: str,
    total: float,
    unit: str,
    done: float = 0,
    quiet: bool = False,
    items: Iterable | None = None,
) -> tqdm:
    # A log file gets a line now and then, not ten a second.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        items,
        desc=what,
        total=total or None,
        initial=done,
        unit=unit,
        mininterval=interval,
        maxinterval=60,
        delay=0 if sys.stderr.isatty() else interval,
        smoothing=0,
        leave=False,  # the line that says it is done takes its place
        disable=quiet,
        bar_format="{l_bar}{bar}| {n:.0f} {unit} [{elapsed}, {remaining} left{postfix}]",
    )


def advance(bar: tqdm, amount: float) -> None:
    """For a bar whose total is an estimate: it stops at its end."""
    bar.update(min(amount, bar.total - bar.n) if bar.total else amount)
