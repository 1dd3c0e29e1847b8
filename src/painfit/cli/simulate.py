from pathlib import Path
from typing import Annotated, Any

import typer

from painfit.cli import planning, settings
from painfit.cli.options import reads_trials
from painfit.cli.planning import option


@reads_trials
@planning.describes_people
def command(
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write the trials.")],
    reading: dict[str, Any],
    people: dict[str, Any],
    data: planning.Data = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="From `painfit models`, or a .py file of your own.")
    ] = None,
    task: planning.Task = None,
    from_fit: planning.From = None,
    participants: planning.Participants = None,
    trials: planning.Trials = None,
    conditions: planning.Conditions = None,
    sessions: planning.Sessions = None,
    confidence: Annotated[bool | None, option("Design", None, "Default: in the sequence task.")] = None,
    expectations: Annotated[bool | None, option("Design", None, "Default: for learned cues.")] = None,
    response: settings.Response = None,
    without: settings.Without = None,
    seed: settings.Seed = None,
) -> None:
    """Simulate a study from a model, and write the true values beside it."""
    from painfit.api.simulate import simulate, true_value_files

    study = simulate(
        task,
        model,
        data=data or None,
        from_fit=from_fit,
        participants=participants,
        trials=trials,
        sessions=sessions,
        design=planning.design_options(conditions),
        confidence=confidence,
        expectations=expectations,
        response=response,
        without=without,
        seed=seed,
        out=out,
        **people,
        **reading,
    )
    settings.print_notes(study.exclusions, study.notes)
    people = study.table["participant"].nunique()
    print(f"Wrote {out}: {len(study.table):,} trials of {people:,} people, {study.source}.")
    print("The true values are in {} and {}".format(*true_value_files(out)))
    ranges = {"--rating-range": study.rating_range, "--stimulus-range": study.stimulus_range}
    if study.stimulus_range or study.rating_range != (0, 100):
        print("Fit it with", *(f"{flag} {ends[0]:g} {ends[1]:g}" for flag, ends in ranges.items() if ends))
