"""Whole jobs made of the other layers' parts: impute, map and sweep."""
