"""The model ``hybrid`` and its parts."""
