"""Runs the manual's examples, and writes their output into its pages and their pictures into docs/pictures.

    python docs/refresh.py [NAME ...]

A name is that of a page, such as ``map``, or ``examples`` for the example files. By default all are refreshed, which
needs ``ffbench download irish_wind``. In a page, a comment says what the code block under it holds:

    <!-- printed -->                 what the shell or Python block before it prints
    <!-- file: FILE -->              a file that the reader is told to save
    <!-- rows: FILE | START | N -->  the file's first line, and N lines from the first that begins with START
"""

import contextlib
import io
import re
import shlex
import sys
import tempfile
from pathlib import Path

import drawing
import reference

from ffbench.cli import main
from ffbench.sources.sample import sample_network

DOCS = Path(__file__).resolve().parent
EXAMPLES = DOCS.parent / "examples"
MINUTES = "%Y-%m-%d %H:%M"
BLOCK = re.compile(r"^(?:<!-- (?P<holds>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S)


def write_examples() -> None:
    readings, stations = sample_network()
    readings.to_csv(EXAMPLES / "readings.csv", index=False, date_format=MINUTES)
    stations.to_csv(EXAMPLES / "stations.csv", index=False)

    faults = readings[readings["time"] < "2024-05-11"].set_index(["station", "time"])
    faults.loc[("S01", "2024-05-05 04:00"), "pm25"] = 240
    stuck = faults.loc[("S03", slice("2024-05-03 08:00", "2024-05-05 19:00")), "temperature"]
    faults.loc[stuck.index, "temperature"] = stuck.dropna().iloc[0]
    faults.loc[("S06", slice("2024-05-06 12:00", "2024-05-08 11:00")), "temperature"] += 4
    faults.round(1).to_csv(EXAMPLES / "faults.csv", date_format=MINUTES)

    lines = ["Hourly means, provisional", "Site name;Millbrook", "Latitude;48,02", "Longitude;9,95"]
    lines.append("Date;Time;PM2.5;Temperature")
    hours = readings.query("station == 'S02' and time >= '2024-05-01 21:00' and time < '2024-05-15'").copy()
    hours.loc[hours.index[1], "pm25"] = hours.loc[hours.index[4], "temperature"] = float("nan")
    for row in hours.itertuples():
        values = [str(row.pm25).replace("nan", "No data"), str(row.temperature).replace("nan", "-999")]
        lines.append(f"{row.time:%d.%m.%Y};{row.time.hour + 1:02}:00;{';'.join(values).replace('.', ',')}")
    (EXAMPLES / "export.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


def printed_by(language: str, code: str) -> str:
    """Run a block, and return what it printed without empty lines."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                if main(shlex.split(line)[1:]):
                    raise SystemExit(f"This example failed: {line}")
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines() if line.strip())


def rows_of(request: str) -> str:
    name, start, count = request.removeprefix("rows: ").split(" | ")
    header, *lines = Path(name).read_text(encoding="utf-8").splitlines(keepends=True)
    first = next(index for index, line in enumerate(lines) if line.startswith(start))
    return header + "".join(lines[first : first + int(count)])


def with_outputs(page: str) -> str:
    """The page with its marked blocks written anew. Its examples run in the current folder."""
    example = ("", "")

    def rewritten(block: re.Match[str]) -> str:
        nonlocal example
        holds = block["holds"]
        if holds is None:
            example = (block["language"], block["code"])
            return block[0]
        if holds.startswith("file: "):
            Path(holds.removeprefix("file: ")).write_text(block["code"], encoding="utf-8")
            return block[0]
        content = printed_by(*example) if holds == "printed" else rows_of(holds)
        return f"<!-- {holds} -->\n```{block['language']}\n{content}```"

    return BLOCK.sub(rewritten, page)


def refresh(name: str) -> None:
    path = DOCS / f"{name}.md"
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("examples").symlink_to(EXAMPLES)
        page = with_outputs(path.read_text(encoding="utf-8"))
        drawing.draw(name, DOCS / "pictures")
    path.write_text(reference.with_reference(page), encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["examples", "api", *drawing.BY_PAGE]:
        print(name, flush=True)
        if name == "examples":
            write_examples()
        else:
            refresh(name)
