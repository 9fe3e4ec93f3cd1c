"""``ffbench summarise``."""
