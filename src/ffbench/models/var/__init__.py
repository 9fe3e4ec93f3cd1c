"""The model ``var`` and its parts. Arrays of series here are (D, T): a row for each sensor and channel."""
