"""``ffbench check``."""
