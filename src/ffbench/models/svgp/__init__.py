"""The model ``svgp`` and its Gaussian process."""
