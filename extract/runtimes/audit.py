"""`precision: auto`: 16-bit arithmetic, for as long as it is seen to agree with float32."""

import itertools
import logging

import numpy as np

from agt.extract.extractor import Network
from agt.pipeline.features.backbones import HOP

# The promise is 0.9999 for every row, and only some are compared, so those must do better.
LEAST_COSINE = 0.99993
FIRST, EVERY = 4, 16  # sections: the first few are checked, and then one in so many

log = logging.getLogger("agt")


class Audited:
    """Some rows of the user's own videos are computed both ways. One miss ends the narrow way."""

    def __init__(self, narrow: Network, exact: Network) -> None:
        self.narrow, self.exact = narrow, exact
        self.recipe, self.context = narrow.recipe, narrow.context
        self.section_rows = narrow.section_rows
        self.sections = itertools.count()
        self.trusted = True

    def rows(self, frames: list[np.ndarray]) -> np.ndarray:
        if self.trusted:
            number, rows = next(self.sections), self.narrow.rows(frames)
            due = number < FIRST or number % EVERY == 0
            if np.isfinite(rows).all() and (not due or self._agrees(frames, rows)):
                return rows
            self.trusted = False
            log.info("%s is not exact enough in 16 bits here: using float32.", self.recipe.backbone)
        return self.exact.rows(frames)

    def _agrees(self, frames: list[np.ndarray], rows: np.ndarray) -> bool:
        """Compare the section's last rows, for a video's first are often black."""
        together = self.recipe.entry.rows
        first = (len(rows) - 1) // together * together
        given, wanted = rows[first:].astype(float), self.exact.rows(frames[first * HOP :])
        lengths = np.linalg.norm(given, axis=1) * np.linalg.norm(wanted.astype(float), axis=1)
        return bool(((given * wanted).sum(1) >= LEAST_COSINE * lengths).all())
