# A Fourier neural operator on a Voronoi image of one frame.
class_path: ffbench.models.RecFNO
