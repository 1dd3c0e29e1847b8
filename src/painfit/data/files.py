"""Which files a path, folder or glob pattern stands for, and what format each is in."""

import glob
import os
from pathlib import Path

from painfit.data.formats import bids, onysk
from painfit.data.options import ReadOptions
from painfit.data.trials import listed, natural_key
from painfit.errors import InputError

# In order of preference, where a folder holds the same file in two formats.
SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    **dict.fromkeys((".json", ".jsonl"), "json"),
    ".mat": "mat",
    ".txt": "csv",
}
_OFTEN_NOT_DATA = (".json", ".txt")


def find_files(
    given: str | os.PathLike[str], options: ReadOptions, notes: list[str], deep: bool
) -> list[Path]:
    """If `deep`, a folder's subfolders are searched even if it has data files of its own."""
    path = Path(given).expanduser()
    if os.path.exists(path):
        matches = [path]
    else:
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]
    if not matches:
        raise InputError(f"There is no file or folder {given}. Check the spelling and the working folder.")
    files = [file for p in matches for file in (_in_folder(p, options, notes, deep) if p.is_dir() else [p])]
    return sorted(files, key=lambda file: natural_key(str(file)))


def file_format(path: Path, options: ReadOptions) -> str:
    """How the file is stored. PsychoPy, jsPsych and BIDS are layouts, which come in several of these."""
    if options.format in ("csv", "excel", "parquet", "spss", "mat", "onysk"):
        return options.format
    if onysk.is_participant_file(path) and onysk.calibration_files(path.parent):
        return "onysk"
    if options.format == "jspsych" and path.suffix.lower() == ".txt":  # as JATOS exports it
        return "json"
    return SUFFIXES.get(path.suffix.lower(), "csv")


def display_names(paths: list[Path]) -> list[str]:
    """File names, with as much of their folders as tells them apart."""
    if len({path.name for path in paths}) == len(paths):
        return [path.name for path in paths]
    root = os.path.commonpath([path.absolute() for path in paths])
    return [path.absolute().relative_to(root).as_posix() for path in paths]


def _in_folder(folder: Path, options: ReadOptions, notes: list[str], deep: bool) -> list[Path]:
    in_tree, pilots = bids.files_in(folder), False
    loose = [
        path for path in _data_files(folder, "**/*" if in_tree else "*") if not bids.belongs(path, folder)
    ]
    if in_tree:
        tables = [path for path in loose if path.suffix.lower() not in _OFTEN_NOT_DATA]
        pilots = bool(tables) and all(map(bids.is_simulated, in_tree)) and options.format != "bids"
        if not pilots:
            if tables:
                notes.append(f"Not read, as they are not BIDS files: {listed(path.name for path in tables)}.")
            return in_tree
        notes.append(f"Simulated recordings were not read: {listed(path.name for path in in_tree)}.")
    if options.format == "bids":
        raise InputError(f"{folder} holds no sub-*_beh.tsv or sub-*_events.tsv file. Give the BIDS folder.")
    present = loose if pilots or (loose and not deep) else _data_files(folder, "**/*")
    chosen = [path for path in present if path.suffix.lower() not in _OFTEN_NOT_DATA]
    if options.format == "onysk" or any(file_format(path, options) == "onysk" for path in present):
        chosen = [path for path in present if onysk.is_participant_file(path)]
        present = [path for path in present if path not in onysk.calibration_files(path.parent)]
    elif not chosen:
        chosen = [path for path in present if path.suffix.lower() == ".json"] or present
    if not chosen:
        raise InputError(f"{folder} holds no data files. Name them directly, or use {', '.join(SUFFIXES)}.")
    by_stem: dict[Path, Path] = {}
    for path in sorted(chosen, key=lambda path: list(SUFFIXES).index(path.suffix.lower())):
        by_stem.setdefault(path.with_suffix(""), path)
    if skipped := sorted(path.name for path in set(present) - set(by_stem.values())):
        notes.append(f"Not read, as they seem to be notes or copies in another format: {listed(skipped)}.")
    if nested := sorted({p.parent.name for p in set(_data_files(folder, "*/*")) - set(present)}):
        notes.append(f"These folders inside {folder.absolute().name} were not read: {listed(nested)}.")
    return list(by_stem.values())


def _data_files(folder: Path, pattern: str) -> list[Path]:
    return [
        path
        for path in folder.glob(pattern)
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and (path.parent == folder or not (path.parent / "manifest.json").exists())  # painfit's own results
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
