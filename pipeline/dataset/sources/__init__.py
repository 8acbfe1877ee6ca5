"""Datasets that agt makes or fetches for the user."""
