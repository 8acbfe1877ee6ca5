"""`features.mode`: named choices of the other `features` settings (docs/features.md)."""

from typing import Any

MODES: dict[str, dict[str, Any]] = {
    "i3d": {},
    "fast": {"backbone": ("dinov2", "motion"), "precision": "int8"},
    # It adds to `fast`, whose shards therefore serve for it too.
    "accurate": {"backbone": ("dinov2", "motion", "vjepa2"), "precision": "int8"},
}
