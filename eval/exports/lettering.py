"""Drawing a label in a font that has its letters."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont


@cache
def _font_for(text: str) -> tuple[str, str]:
    """A font's file, and the text as it can draw it.

    DejaVu has Latin, Greek, Cyrillic, Hebrew and Arabic. Other scripts need a font of the system's.
    """
    import matplotlib
    from matplotlib.ft2font import FT2Font

    def draws(path: str) -> bool:
        with suppress(RuntimeError, OSError):  # a font that FreeType cannot open
            font = FT2Font(path)
            return font.scalable and all(font.get_char_index(ord(letter)) for letter in text)
        return False

    usual = str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    if draws(usual):
        return usual, text
    from matplotlib.font_manager import findSystemFonts

    for path in sorted(findSystemFonts(), key=lambda path: (len(Path(path).name), path)):
        if "lastresort" not in path.lower() and draws(path):
            return path, text
    latin = anyascii(text)
    logging.getLogger("agt").warning(
        "No installed font has the letters of %r, so it is drawn as %r. Noto Sans has them.",
        *(text, latin),
    )
    return usual, latin


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def lettered(text: str, size: int, most: int) -> Image.Image:
    """A mask of the text, 1.4 times `size` high, shortened in the middle to `most` pixels."""
    path, text = _font_for("".join(c if c.isprintable() else " " for c in text))
    font, shown, keep = _font(path, size), text, min(len(text), most)
    while font.getlength(shown) > most and keep > 2:
        keep -= 1
        shown = f"{text[: keep - keep // 2]}…{text[len(text) - keep // 2 :]}"
    mask = Image.new("L", (max(round(font.getlength(shown)), 1), round(1.4 * size)))
    ImageDraw.Draw(mask).text((0, mask.height / 2), shown, 255, font, anchor="lm")
    return mask
