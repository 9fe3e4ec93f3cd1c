"""A map as one GeoTIFF, with a band for each variable, layer and step, in that order."""

from pathlib import Path

import numpy as np

from ffbench import __version__
from ffbench.io.maps.content import Content

MOST_BANDS = 65_535
BLOCK = 32


def write_geotiff(path: Path, content: Content) -> None:
    import rasterio
    from rasterio.transform import from_origin

    places, stamps = content.places, content.stamps
    (x, y), (height, width) = places.axes, places.shape
    across, up = np.ptp(x) / (width - 1), np.ptp(y) / (height - 1)
    layout = {
        "width": width,
        "height": height,
        "count": len(stamps) * sum(len(quantity.layers) for quantity in content.quantities),
        "dtype": "float64" if any(quantity.precise for quantity in content.quantities) else "float32",
        "crs": places.crs and places.crs.to_wkt(),
        "transform": from_origin(x[0] - across / 2, y[-1] + up / 2, across, up),  # nodes are the cells' centres
        "nodata": np.nan,
    }
    storage = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "interleave": "band", "bigtiff": "if_safer"}
    # With the rows from the north, as the file has them, each of its compressed blocks is written once.
    content = content.from_the_north()
    with rasterio.open(path, "w", "GTiff", compress="deflate", predictor=3, zlevel=1, **layout, **storage) as file:
        file.update_tags(TIFFTAG_SOFTWARE=f"ffbench {__version__}")
        first, taken = 1, list[str]()
        for quantity in content.quantities:
            name = quantity.identifier(taken)
            taken += [name + layer.ending for layer in quantity.layers]
            file.update_tags(**{f"{name}#{key}": value for key, value in quantity.attributes.items()})
            bands = first + np.arange(len(quantity.layers) * len(stamps)).reshape(-1, len(stamps))
            first += bands.size
            for layer, own in zip(quantity.layers, bands.tolist(), strict=True):
                for band, stamp in zip(own, stamps, strict=True):
                    file.set_band_description(band, f"{name}{layer.ending} {stamp}")
                    file.set_band_unit(band, layer.unit)
            for (when, rows, columns), block in content.blocks(quantity):
                window = (rows.start, rows.stop), (columns.start, columns.stop)
                values = block.reshape(-1, *block.shape[2:]).astype(layout["dtype"])
                file.write(values, bands[:, when].ravel().tolist(), window)
