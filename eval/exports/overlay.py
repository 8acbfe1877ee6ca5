"""What is drawn on a video: the events under way, and below the picture a timeline of them all."""

import math
from functools import cache

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from agt.eval.exports.colours import class_colours
from agt.eval.exports.lettering import lettered

GROUND, TRACK, INK = (24, 24, 27), (48, 48, 54), (235, 235, 235)
MOST_ROWS = 12  # beyond which the classes with least time share the last row
TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


class Overlay:
    """Draws on pictures of `width` by `height`, and adds `panel`'s rows below them."""

    def __init__(
        self, events: pd.DataFrame, classes: list[str], duration: float, width: int, height: int
    ) -> None:
        self.width, self.height, self.duration = width, height, max(duration, 1e-3)
        self.size = max(12, width // 64)  # of the letters
        self.colours = class_colours(classes)
        self.spans = events[["start", "end"]].to_numpy(float)
        self.labels, self.scores = events["label"].tolist(), events["score"].tolist()
        self.badge = cache(self._badge)
        self.panel, self.left, self.right = self._timeline(events, classes)

    def drawn(self, time: float, picture: np.ndarray) -> np.ndarray:
        canvas = np.concatenate([picture, self.panel])
        top = margin = self.size // 2
        for index in np.flatnonzero((self.spans[:, 0] <= time) & (time < self.spans[:, 1])):
            badge = self.badge(self.labels[index], f"{self.scores[index]:.2f}")
            if top + len(badge) <= self.height:
                canvas[top : top + len(badge), margin : margin + badge.shape[1]] = badge
                top += len(badge) + 2
        now = self._across(time, self.left, self.right)
        canvas[self.height : -round(1.4 * self.size), now - 1 : now + 1] = 255
        return canvas

    def _across(self, time: float, left: int, right: int) -> int:
        return left + round(min(max(time / self.duration, 0), 1) * (right - left))

    def _badge(self, label: str, score: str) -> np.ndarray:
        size, pad = round(1.3 * self.size), self.size // 2
        name, number = lettered(label, size, self.width * 2 // 3), lettered(score, size, self.width)
        badge = Image.new("RGB", (name.width + number.width + 3 * pad, name.height))
        badge.paste(self.colours[label], (0, 0, *badge.size))
        badge.paste((0, 0, 0), (pad, 0), name)
        badge.paste((0, 0, 0), (name.width + 2 * pad, 0), number)
        return np.asarray(badge)

    def _timeline(self, events: pd.DataFrame, classes: list[str]) -> tuple[np.ndarray, int, int]:
        """The panel, and the columns at which its time starts and ends."""
        names, shared = classes, []
        if len(classes) > MOST_ROWS:
            totals = (events["end"] - events["start"]).groupby(events["label"]).sum()
            shown = totals.nlargest(MOST_ROWS - (len(totals) > MOST_ROWS)).index
            names = [name for name in classes if name in shown]
            shared = [f"{len(totals) - len(names)} others"] * (len(totals) > len(names))
        masks = [lettered(name, self.size, self.width // 4) for name in names + shared]
        row, pad = round(1.4 * self.size), self.size // 2
        left = max((mask.width for mask in masks), default=0) + 2 * pad
        right, bottom = self.width - 2 * pad, pad + row * len(masks)
        panel = Image.new("RGB", (self.width, 2 * math.ceil((bottom + row + pad) / 2)), GROUND)
        draw = ImageDraw.Draw(panel)
        for number, mask in enumerate(masks):
            panel.paste(INK, (left - pad - mask.width, pad + number * row), mask)
            draw.rectangle(
                (left, pad + number * row + 1, right, pad + (number + 1) * row - 2), TRACK
            )
        rows = {name: number for number, name in enumerate(names)}
        for span, label in zip(self.spans, self.labels, strict=True):
            top = pad + rows.get(label, len(names)) * row
            start, end = (self._across(time, left, right) for time in span)
            draw.rectangle(
                (start, top + 1, max(end - 1, start), top + row - 2), self.colours[label]
            )
        most = (right - left) / (7 * self.size)
        step = next((step for step in TICKS if self.duration / step <= most), 7 * TICKS[-1])
        for time in range(0, math.floor(self.duration) + 1, step):
            hours, minutes, seconds = time // 3600, time // 60 % 60, time % 60
            text = f"{hours}:{minutes:02d}" if self.duration >= 3600 else str(minutes)
            mask, at = (
                lettered(f"{text}:{seconds:02d}", self.size, right),
                self._across(time, left, right),
            )
            draw.line((at, bottom, at, bottom + pad), INK)
            place = max(0, min(at - mask.width // 2, self.width - mask.width - 2))
            panel.paste(INK, (place, bottom + pad), mask)
        return np.asarray(panel), left, right
