"""Keeping a spreadsheet from running a name in a CSV file as a formula."""

from typing import Any

STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(cell: Any) -> Any:
    """With a leading apostrophe, if it is text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(STARTS) else cell


def unguarded(cell: str) -> str:
    """The inverse of :func:`as_text`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(STARTS) else cell
