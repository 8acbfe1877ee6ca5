"""ELAN: its .eaf file, and its exports as delimited text."""
