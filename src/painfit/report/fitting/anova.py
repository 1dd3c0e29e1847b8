"""ANOVAs and post-hoc tests as tables and sentences."""

import pandas as pd

from painfit.report.parts import Part
from painfit.report.words import joined, p_value, shown, spoken, table, with_decimals

ALPHA = 0.05


def effect_name(effect: str) -> str:
    return " × ".join(map(spoken, effect.split(":")))


def anova_sentence(anova: pd.DataFrame, what: str) -> str:
    found = [
        f"{effect_name(row.effect)} (F({row.df1}, {row.df2}) = {row.F:.2f}, "
        f"p {'= ' if row.p_corrected >= 0.001 else ''}{p_value(row.p_corrected)})"
        for row in anova[anova["p_corrected"] < ALPHA].itertuples()
    ]
    if not found:
        return f"{what} showed no significant effect of {joined(map(effect_name, anova['effect']))}."
    rest = " No other effect was significant." if len(found) < len(anova) else ""
    return f"{what} depended on {joined(found)}.{rest}"


def anova_parts(anova: pd.DataFrame, post_hoc: pd.DataFrame, folded: bool = False) -> list[Part]:
    """The whole ANOVA, and the post-hoc tests that follow up its significant effects."""
    key = "parameter" if "parameter" in anova else "effect"
    post_hoc = post_hoc[post_hoc[key].isin(anova.loc[anova["p_corrected"] < ALPHA, key])]
    first = {"parameter": "Parameter", "effect": "Effect"}
    frame = _readable(anova, "p_corrected").assign(
        df=anova["df1"].map(shown) + ", " + anova["df2"].map(shown)
    )
    headings = first | {"df": "df", "F": "F", "p_corrected": "p", "partial_eta_squared": "Partial η²"}
    corrected = ", p with the Greenhouse-Geisser correction" if (anova["df1"] > 1).any() else ""
    caption = f"Repeated-measures ANOVA on the {anova['n'].iloc[0]} people with every cell{corrected}"
    parts: list[Part] = [table(with_decimals(frame, F=2, partial_eta_squared=3), headings, caption, folded)]
    if len(post_hoc):
        headings = first | {
            "first": "First",
            "second": "Second",
            "difference": "First minus second",
            "t": "t",
        }
        headings |= {"df": "df", "p_bonferroni": "p (Bonferroni)"}
        caption = "Post-hoc paired t-tests for the significant effects"
        parts.append(table(_readable(post_hoc, "p_bonferroni"), headings, caption, folded=True))
    return parts


def _readable(rows: pd.DataFrame, p: str) -> pd.DataFrame:
    words = {"parameter": spoken, "effect": effect_name, p: p_value}
    return rows.assign(**{name: rows[name].map(word) for name, word in words.items() if name in rows})
