"""The model ``blend`` and its parts."""
