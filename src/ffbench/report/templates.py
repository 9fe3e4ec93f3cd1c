"""Making the HTML pages, each of which is one file that loads nothing else."""

import base64
import io
import warnings
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ffbench import __version__
from ffbench.report.console import figure_text, range_text, share_text


def render(template: str, **values: Any) -> str:
    """Whatever the template is given is escaped, so users' text stays text."""
    loader = jinja2.PackageLoader("ffbench.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"figure": figure_text, "share": share_text, "range": range_text}
    return environment.get_template(template).render(version=__version__, **values)


def inline_svg(figure: Figure) -> str:
    """As SVG with its text left to the browser, which has fonts for every script."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ffbench"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
