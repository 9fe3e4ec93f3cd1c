"""The model ``boosted`` and its parts."""
