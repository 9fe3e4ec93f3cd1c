"""The model ``gp`` and its parts."""

__all__: list[str] = []
