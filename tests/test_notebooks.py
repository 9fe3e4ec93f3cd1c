"""Each notebook runs from top to bottom, with small settings in place of its first cell."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
SMALL = {
    "first_benchmark": ("STEPS, FRAMES = 5, 60", "noise floor"),
    "what_sensors_recover": ("SENSORS, FRAMES, GRID = [5], 60, 12", "full_field"),
    "your_own_network": ("STATIONS, DAYS = 4, 4", "stated"),
}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path):
    notebook, (settings, expected) = nbformat.read(path, 4), SMALL[path.stem]
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    parameters.source = settings
    NotebookClient(notebook, timeout=240).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert expected in str(outputs)
    assert any("image/png" in output.get("data", ()) for output in outputs)
