"""Drawn pictures on which a network is measured, so that nothing depends on the user's videos."""

import numpy as np

DISCS = 400


def drawn_pictures(frames: int, size: int) -> np.ndarray:
    """uint8 (frames, size, size, 3): a pan over overlapping discs of many sizes.

    This "dead leaves" model has the edges and the spectrum of photographs.
    """
    random = np.random.RandomState(0)  # unlike default_rng, it is promised never to change
    side = size + size // 2
    y, x = np.mgrid[:side, :side]
    canvas = np.full((side, side, 3), 128, np.uint8)
    for radius in np.sort(size / 30 / np.sqrt(random.uniform(0.005, 1, DISCS)))[::-1]:
        left, top = random.uniform(0, side, 2)
        colour = random.randint(30, 226) + random.randint(-30, 30, 3)
        canvas[(x - left) ** 2 + (y - top) ** 2 < radius**2] = colour
    corners = np.linspace(0, size // 2, frames).astype(int)
    return np.stack([canvas[at : at + size, at : at + size] for at in corners])
