"""``ffbench sweep``: running a matrix of experiments."""
