"""Run folders with chosen scores, made by altering a copy of a real one."""

import json
import shutil
from pathlib import Path

import pandas as pd


def altered(template, folder, score, steps=-1, device="cpu", sweep=None, **facts):
    """A copy whose every score is ``score``, with other ``facts`` in its run.json."""
    folder = Path(shutil.copytree(template, folder, ignore=shutil.ignore_patterns("*.nc", "*.ckpt")))
    facts = json.loads((folder / "run.json").read_text()) | facts
    facts["trainer_settings"]["max_steps"] = steps
    facts["hardware"] |= {"device": device, "threads": 1}
    (folder / "run.json").write_text(json.dumps(facts))
    scores = pd.read_csv(folder / "scores.csv")
    scores.assign(mean=score, model=facts["model"]).to_csv(folder / "scores.csv", index=False)
    if sweep is not None:
        (folder / "sweep.json").write_text(json.dumps({"budget": "cpu", "varied": sweep}))
    return folder
