from pathlib import Path
from typing import Annotated

import typer

from painfit.cli import settings


def command(
    results: Annotated[Path, typer.Argument(help="The output folder of `fit`, `reliability` or `score`.")],
    out: settings.Out,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Default: the preferred model.")] = None,
    scores: Annotated[str | None, typer.Option(metavar="A,B", help="Default: its weights and rates.")] = None,
    no_report: settings.NoReport = False,
    seed: settings.Seed = None,
) -> None:
    """Look for distinct subgroups of people, allowing for the uncertainty of each."""
    from painfit.api.subgroups import subgroups
    from painfit.report.scoring.subgroups import findings

    found = subgroups(results, out, models=models, scores=scores, seed=seed, report=not no_report)
    print(*findings(found), sep="\n")
    settings.finish(found, out)
