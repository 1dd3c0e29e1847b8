"""Build painfit, install it outside the checkout with no compiler in reach, and run the demo there.

The wheel's install is also run without write access, twice at once on an empty cache, on a damaged cache,
and in processes started with `spawn`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SPAWNED = """
import multiprocessing
import painfit

def fit(seed):
    study = painfit.simulate("cue", "cue", participants=4, seed=seed)
    return len(painfit.fit(study.table, models="cue", compare=False, progress=False).participants)

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map(fit, [1, 2]) == [32, 32]  # four people, with six parameters and two weights
"""


def check(python: str, kind: str, source: str, scratch: Path) -> None:
    environment = scratch / "venv"
    subprocess.run([python, "-m", "venv", environment], check=True)
    programs = environment / "bin"
    subprocess.run(
        [programs / "pip", "install", "-q", "--only-binary", ":all:", "--no-binary", "painfit", source],
        check=True,
    )
    cache = scratch / "cache"
    place = {
        "cwd": scratch,
        "env": {"PATH": str(programs), "HOME": str(scratch), "PAINFIT_CACHE": str(cache)},
    }
    if kind == "wheel":
        subprocess.run(["chmod", "-R", "a-w", environment], check=True)
        # Root can write anyway, so also check that nothing did.
        before = {path: path.stat().st_mtime for path in environment.rglob("*") if path.is_file()}
        (scratch / "spawned.py").write_text(SPAWNED)
        subprocess.run([programs / "python", "spawned.py"], check=True, **place)
        for path in list(cache.rglob("*.*"))[::2]:
            path.write_bytes(b"damaged")
    subprocess.run([programs / "painfit", "demo", "--out", "demo"], check=True, **place)
    if not list(scratch.glob("demo/**/report.html")):
        raise SystemExit("The demo wrote no report.")
    if kind == "wheel":
        subprocess.run(
            [programs / "painfit", "run", "cue", "--simulate", "--participant", "1", "--out", "run"],
            check=True,
            **place,
        )
        if before != {path: path.stat().st_mtime for path in environment.rglob("*") if path.is_file()}:
            raise SystemExit("Running painfit changed its own installation.")
        subprocess.run(["chmod", "-R", "u+w", environment], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", nargs="+", default=[sys.executable])
    parser.add_argument(
        "--only", nargs="+", choices=("wheel", "sdist", "git"), default=("wheel", "sdist", "git")
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as built:
        subprocess.run(
            [sys.executable, "-m", "build", "--outdir", built, CHECKOUT],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        sources = {"wheel": next(Path(built).glob("*.whl")), "sdist": next(Path(built).glob("*.tar.gz"))}
        for python in options.python:
            for kind in options.only:
                with tempfile.TemporaryDirectory() as scratch:
                    check(
                        python, kind, os.fspath(sources.get(kind, f"git+{CHECKOUT.as_uri()}")), Path(scratch)
                    )
                print(f"{kind} on {python}: the demo ran", flush=True)


if __name__ == "__main__":
    main()
