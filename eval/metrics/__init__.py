"""Scores: matching, average precision, the benchmarks' protocols, and intervals."""
