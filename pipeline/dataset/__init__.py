"""A dataset folder: its videos, labels and splits, and their check."""
