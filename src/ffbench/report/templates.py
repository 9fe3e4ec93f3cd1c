"""The templates of the HTML pages. Whatever they are given is escaped, so users' text stays text."""

import jinja2


def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("ffbench.report", ".")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
