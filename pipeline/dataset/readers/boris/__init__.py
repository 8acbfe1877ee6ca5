"""BORIS: its project file, and its exports of events."""
