"""The solvers behind :class:`ffbench.models.Assimilation`. All work in float64 and in original units."""
