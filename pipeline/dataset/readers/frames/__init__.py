"""Labels that count in frames: per-frame tables, and the time of each frame."""
