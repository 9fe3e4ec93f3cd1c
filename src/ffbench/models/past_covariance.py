"""The control ``past_covariance``."""

__all__: list[str] = []
