"""Detections in other programs' formats."""
