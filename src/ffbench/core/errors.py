"""The one error that users are meant to see."""


class FFBenchError(Exception):
    """A fault that the user can mend. The message names the cause and the cure."""


def require(condition: object, message: str) -> None:
    """Raise :class:`FFBenchError` with ``message`` unless ``condition`` holds."""
    if not condition:
        raise FFBenchError(message)


def require_at_least(least: float, **settings: float) -> None:
    """Refuse any of the named settings that is under ``least`` or not finite."""
    for name, value in settings.items():
        require(least <= value < float("inf"), f"{name} is {value}; set it to {least} or more.")


def require_positive(**settings: float) -> None:
    """Refuse any of the named settings that is not a finite number above zero."""
    for name, value in settings.items():
        require(0 < value < float("inf"), f"{name} is {value}; set it to a number above 0.")


def require_share(**settings: float) -> None:
    """Refuse any of the named settings that is outside [0, 1]."""
    for name, value in settings.items():
        require(0 <= value <= 1, f"{name} is {value}; set it to a share between 0 and 1.")
