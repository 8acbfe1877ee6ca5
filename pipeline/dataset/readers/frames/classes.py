"""Which columns of a per-frame table hold labels, and at which rows each class is on."""

import re

import numpy as np

from agt.pipeline.dataset.readers.columns import LABEL
from agt.pipeline.dataset.readers.labels import LabelFile
from agt.pipeline.errors import UserError, listing
from agt.pipeline.tables.cells import Table, tidy
from agt.pipeline.tables.headings import parse_heading

ON, OFF, UNKNOWN, BLANK = 1, 0, -1, -2
FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "x", "wahr", "vrai"), ON),
    **dict.fromkeys(("0", "false", "no", "n", "falsch", "faux"), OFF),
    **dict.fromkeys(("-1", "na", "n/a", "nan"), UNKNOWN),
    "": BLANK,
}
# SIL, for silence, is the Breakfast dataset's word.
BACKGROUND = {"", "-", "background", "bg", "none", "null", "nothing", "sil", "na", "n/a", "nan"}
BACKGROUND |= {"no action", "no behavior", "no behaviour"}
NOT_LABELLED = {"-1", "unlabelled", "unlabeled"}


def _flag(cell: str) -> int | None:
    return FLAGS.get(re.sub(r"(?<=\d)[.,]0+$", "", cell.lower().replace("\u2212", "-")))


def is_flag(cell: str) -> bool:
    return _flag(cell) is not None


def class_rows(file: LabelFile, table: Table) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each class, whether it is on at each row; and the rows that nobody labelled."""
    classes: dict[str, np.ndarray] = {}
    nowhere = np.zeros(len(table.rows), bool)
    unknown, blank, explicit = nowhere.copy(), ~nowhere, False
    dropped = {tidy(old) for old, new in file.settings.rename if not new}
    for heading, cells in _label_columns(file, table):
        words = list(dict.fromkeys(cells))
        numbers = {word: number for number, word in enumerate(words)}
        codes = np.array([numbers[cell] for cell in cells], int)
        if all(map(is_flag, words)):
            flags = np.array([_flag(word) for word in words], int)[codes]
            own = {heading: flags == ON}
            unknown |= (flags == UNKNOWN) & (heading not in dropped)
            blank &= flags == BLANK
            explicit |= bool((flags == OFF).any())
        else:
            own = {word: codes == number for word, number in numbers.items()}
            for word in [word for word in own if word.lower() in NOT_LABELLED]:
                unknown |= own.pop(word)
            blank = nowhere.copy()
        for name, on in own.items():
            if name.lower().replace("_", " ") not in BACKGROUND:
                classes[name] = classes.get(name, nowhere) | on
    # Where a coder writes zeros, a row with nothing in it was not reached.
    return classes, unknown | (blank & explicit)


def _label_columns(file: LabelFile, table: Table) -> list[tuple[str, list[str]]]:
    columns = [
        (tidy(table.heading[int(name.split()[1])]), cells)
        for name, cells in table.columns.items()
        if name.startswith("column ")
    ]
    if named := [column for column in columns if column[0] in file.settings.tiers]:
        return named
    filled = [column for column in columns if any(column[1])]
    others = [column for column in filled if not all(map(is_flag, set(column[1])))]
    if not others:
        return filled
    heading, cells = others[0]
    numeric = all(re.fullmatch(r"[-+\d.,eE]*", cell) for cell in set(cells))
    if len(filled) == 1 and (not numeric or parse_heading(heading)[0] in LABEL.split()):
        return filled
    odd = next(index for index, cell in enumerate(cells) if not is_flag(cell))
    raise UserError(
        f"it has a row for each frame, but {heading!r} is not a column of 0s and 1s (row "
        f"{table.rows[odd]} has {cells[odd]!r}). Name the columns that hold your labels in "
        f"config.yaml, as `labels: {{tiers: [NAME]}}`. It has: {listing(dict(filled), 30)}"
    )
