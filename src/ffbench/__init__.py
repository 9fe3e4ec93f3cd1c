"""Benchmarks and tools for filling gaps in sparse sensor networks and reconstructing the field between sensors."""

__version__ = "0.1.0"
