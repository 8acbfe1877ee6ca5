"""Sizes past which input is refused at once, all well above real use."""

FRAME_PIXELS = 16384 * 8192
VIDEO_SECONDS = 30 * 24 * 3600
FEATURE_WIDTH = 65536
TABLE_ROWS = 20_000_000
TABLE_BYTES = 2 << 30
