"""Whole jobs made of the other layers' parts, a folder for each command."""
