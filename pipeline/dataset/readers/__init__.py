"""Readers of label files, one module for each format or benchmark."""
