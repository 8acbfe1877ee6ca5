"""A colour for each class, the same in every file made from one model."""

import colorsys

GOLDEN = 0.618034  # steps of this round the hues keep neighbours far apart, for any number


def class_colours(classes: list[str]) -> dict[str, tuple[int, int, int]]:
    """Light enough to carry black text, and to show on a dark ground."""
    colours = {}
    for number, name in enumerate(classes):
        shares = colorsys.hls_to_rgb((0.58 + number * GOLDEN) % 1, 0.62 + number % 3 * 0.06, 0.8)
        red, green, blue = (round(255 * share) for share in shares)
        colours[name] = red, green, blue
    return colours
