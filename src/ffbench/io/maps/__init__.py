"""Maps in and out: places, rasters, polygons, and the files that a GIS opens."""
