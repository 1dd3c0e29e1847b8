"""What the reports of `recover` and `power` share: the fits that went wrong, and what was assumed."""

from painfit.data.trials import counted
from painfit.report.parts import Bullets, Notice, Part, Section
from painfit.report.words import joined, spoken, table
from painfit.studies.storage.results import Results

FEWEST_REPLICATES = 20


def fit_notice(results: Results) -> Notice:
    fits = results.diagnostics
    failed, short = fits["failed"].sum(), (~fits["converged"] & ~fits["failed"]).sum()
    if not failed + short:
        return Notice(f"All {counted(len(fits), 'fit')} converged.", good=True)
    texts = [
        (failed, "failed. They give no estimates, and their studies count as misses."),
        (short, "did not converge. They are included as they are."),
    ]
    return Notice(" ".join(f"{n:,} of {counted(len(fits), 'fit')} {text}" for n, text in texts if n))


def cautions(results: Results) -> list[Notice]:
    replicates = results.manifest["settings"]["replicates"]
    rough = f"With only {counted(replicates, 'replicate')} these figures are rough. Use 50 or more to decide."
    return [fit_notice(results), Notice(rough)] if replicates < FEWEST_REPLICATES else [fit_notice(results)]


def fits_section(results: Results) -> Section:
    fits = results.diagnostics
    counts = fits.assign(short=~fits["converged"] & ~fits["failed"]).groupby(
        ["true_model", "model"], sort=False
    )
    summary = counts.agg(
        fits=("failed", "size"), failed=("failed", "sum"), short=("short", "sum")
    ).reset_index()
    headings = {"true_model": "True model", "model": "Fitted model", "fits": "Fits", "failed": "Failed"}
    parts: list[Part] = [
        table(summary, headings | {"short": "Not converged"}, "Fits by model", folded=len(summary) > 6),
    ]
    if len(errors := fits.loc[fits["failed"], "error"].value_counts()):
        parts.append(Bullets([f"{counted(n, 'fit')}: {error}" for error, n in errors.head(10).items()]))
    return Section("The fits", parts)


def assumptions_section(results: Results) -> Section:
    settings, population = results.manifest["settings"], results.population
    keys = [name for name in ("level", "model", "parameter") if name in population]
    values = population.replace({"statistic": {"shared": "median"}}).query("statistic != 'mean'")
    wide = values.pivot_table("value", keys, "statistic", sort=False).reset_index()
    names = {"median": "Median", "sd": "SD", "correlation": "Correlation of visits"}
    others = {name: f"Shift in {spoken(name)}" for name in wide.columns[len(keys) :] if name not in names}
    headings = {"level": str(settings["levels_of"]), "model": "Model", "parameter": "Parameter"}
    text = f"People were drawn from {settings['population']}."
    if settings["population"] == "an earlier fit":
        text += " Each study took its population from a different draw of that fit's posterior."
    if settings["levels_of"]:
        text += (
            f" Studies took turns among its levels of {settings['levels_of']}, each with that level's trials."
        )
    if settings["parameters"]:
        text += f" Values were stated for {joined(map(spoken, settings['parameters']))}."
    if settings["missing_rate"]:
        text += f" {settings['missing_rate']:.0%} of responses were left empty at random."
    return Section(
        "What was assumed",
        [
            text + " The results hold for people like these, who follow the models exactly.",
            table(
                wide.assign(parameter=wide["parameter"].map(spoken)),
                headings | names | others,
                "The populations, in the study's units",
                folded=len(wide) > 15,
            ),
        ],
    )


def fitting_text(results: Results) -> str:
    settings = results.manifest["settings"]
    length = (
        f"{settings['draws']:,} draws each" if settings["draws"] else "as many draws as convergence needed"
    )
    text = (
        f"Each simulated study was fitted as by painfit fit, with the {settings['method']} method, "
        f"{settings['response']} ratings and {counted(settings['chains'], 'chain')} of {length}."
    )
    if settings["compare"]:
        text += (
            " Models were compared by leave-one-out cross-validation (Vehtari et al. 2017), and the selected "
            "one was the simplest of the best and those that tied with it."
        )
    return text
