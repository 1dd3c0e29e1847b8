"""BIDS file names, which say whose trials a file holds."""

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd

from painfit.data.columns import find
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.trials import listed

_NOT_RAW_DATA = {"derivatives", "sourcedata", "code"}


def is_bids(path: Path) -> bool:
    return path.name.startswith("sub-") and path.name.endswith(("_beh.tsv", "_events.tsv"))


def files_in(folder: Path) -> list[Path]:
    found = [path for path in folder.rglob("sub-*.tsv") if is_bids(path)]
    return [path for path in found if _NOT_RAW_DATA.isdisjoint(path.relative_to(folder).parts)]


def belongs(path: Path, folder: Path) -> bool:
    """Whether a file is one that BIDS defines, in a tree whose trials are elsewhere."""
    parts = path.relative_to(folder).parts
    own = path.name.startswith(("participants.", "task-")) or (
        len(parts) > 1 and path.name.startswith("sub-")
    )
    return own or not {*_NOT_RAW_DATA, "phenotype"}.isdisjoint(parts)


def people_file(path: Path) -> Path | None:
    """The participants.tsv beside the folder of the person whose file this is."""
    roots = [folder.parent for folder in path.absolute().parents[:3] if folder.name.startswith("sub-")]
    return next((file for root in roots if (file := root / "participants.tsv").is_file()), None)


def is_simulated(path: Path) -> bool:
    """Whether `painfit run` recorded it with a simulated participant or stimulator."""
    with suppress(OSError, ValueError, AttributeError):
        if path.name.endswith("_beh.tsv"):
            about = json.loads(path.with_suffix(".json").read_bytes())
            return "painfit_version" in about and bool(
                about.get("simulation") or about["device"] == "simulated"
            )
    return False


def telling_entities(paths: list[Path]) -> list[str]:
    """The parts of the names, such as acq, without which two files would be the same run."""
    names = [entities(path) for path in paths if is_bids(path)]
    if max(Counter((n.get("sub"), n.get("ses"), n.get("run")) for n in names).values(), default=0) < 2:
        return []
    others = dict.fromkeys(entity for name in names for entity in name if entity not in ("sub", "ses", "run"))
    return [entity for entity in others if len({name.get(entity) for name in names}) > 1]


def entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_]+)", path.stem)) if path.name.startswith("sub-") else {}


def select(paths: list[Path], options: ReadOptions, notes: list[str]) -> list[Path]:
    """The files of the wanted task. A run that has both a beh and an events file is read from the first."""
    simulated = set(filter(is_simulated, paths))
    if 0 < len(simulated) < len(paths):
        notes.append(
            f"Simulated recordings were not read: {listed(sorted(path.name for path in simulated))}."
        )
        paths = [path for path in paths if path not in simulated]
    counts = Counter(entities(path).get("task", "") for path in paths if is_bids(path))
    tasks = sorted(counts)
    wanted = [task for task in tasks if task in options.where.get("task", [])]
    chosen = wanted or "task!" in options.where or "task" in options.columns.values()
    if len(tasks) > 1 and not chosen:
        likely = max(tasks, key=lambda task: (bool(re.search("pain|heat|therm|shock", task)), counts[task]))
        raise Question(
            f"The files hold several tasks: {listed(tasks)}. Choose one, as in {{answer}}.",
            {"where": {"task": [likely]}},
        )
    if len(tasks) > 1 and wanted:
        paths = [path for path in paths if entities(path).get("task") in wanted]
        if others := [task for task in tasks if task not in wanted]:
            notes.append(f"The files of other tasks were not read: {listed(others)}.")
    names = {path.name for path in paths}
    twins = {p for p in paths if p.name.endswith("_events.tsv") and p.name[:-10] + "beh.tsv" in names}
    if twins:
        notes.append("Runs that have both a beh and an events file were read from the beh file.")
    return [path for path in paths if path not in twins]


def add_labels(frame: pd.DataFrame, path: Path, telling: list[str]) -> pd.DataFrame:
    """Fill in from the file's name whatever its columns do not say. The `telling` parts join the run's."""
    found = entities(path)
    if not found or frame.empty:
        return frame
    labels = {"participant": f"sub-{found.get('sub', '')}"}
    if "ses" in found:
        labels["session"] = f"ses-{found['ses']}"
    run = [found.get(entity, "none") for entity in telling]
    if "run" in found:
        run.append(found["run"].lstrip("0") or "0")
    if run:
        labels["run" if "block" in frame else "block"] = "_".join(run)
    labels |= {entity: label for entity, label in found.items() if entity not in ("sub", "ses", "run")}
    if is_bids(path) and "trial" not in frame:
        counters = (find(name, list(frame.columns)) for name in ("trial_index", "trial_number", "trial_num"))
        if counter := next(filter(None, counters), None):
            frame = frame.assign(trial=frame[counter])
    return frame.assign(
        **{n: label for n, label in labels.items() if n not in frame or frame[n].isna().all()}
    )
