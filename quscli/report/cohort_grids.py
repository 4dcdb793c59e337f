"""The page's tables that describe the cohort and its features."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from quscli.report import words
from quscli.report.grid import SIGNIFICANT, Cell, Grid, estimate, p_cell
from quscli.report.results import Results

MOST_UNFOLDED = 24
INDENT = "\u2003"


def cohort(results: Results) -> Iterator[Grid]:
    yield _characteristics(results.table("cohort/characteristics.csv"))
    tests = results.table("cohort/chi_square.csv")
    yield Grid(
        "Association between grades",
        "Labels that go together can confound each other: a feature may seem to follow one because of the other.",
        ["Pair", "Patients", "Chi-square", "p", "p after Holm"],
        [
            [
                Cell(f"{words.column(row.first)} and {words.column(row.second)}"),
                Cell(str(row.n)),
                Cell(words.number(row.chi_square, 1), f"{row.df} df"),
                p_cell(row.p, row.test),
                p_cell(row.p_holm),
            ]
            for row in tests.itertuples()
        ],
        "cohort/chi_square.csv",
    )


def features(results: Results) -> Iterator[Grid]:
    yield _associations(results)
    rows = [
        [
            _feature(row["feature"]),
            Cell(str(row["patients"]), f"{row['scans']} scans"),
            estimate(row, "icc"),
            Cell(words.figures(row["within_sd"]), words.unit(row["feature"])),
            Cell(words.number(100 * row["within_cv"], 1)),
        ]
        for row in results.table("cohort/repeatability.csv").to_dict("records")
    ]
    yield Grid(
        "Repeatability",
        "Between the scans of one visit. Under an ICC of 0.5, scans of one patient differ more than patients do.",
        ["Feature", "Patients", "ICC", "Within-patient SD", "Within-patient CV (%)"],
        rows,
        "cohort/repeatability.csv",
        folded=len(rows) > MOST_UNFOLDED,
    )


def _characteristics(table: pd.DataFrame) -> Grid:
    groups, rows = table.drop_duplicates("group").to_dict("records") if len(table) else [], []
    compared = len(groups) > 1
    for name, own in table.groupby("variable", sort=False) if len(table) else ():
        first = own.iloc[0]
        title = Cell(words.column(name), f"{first.missing} missing" if first.missing else "")
        test = [Cell() if pd.isna(first.p) else p_cell(first.p, first.test)] * compared
        if pd.isna(first.level):
            measured = own.to_dict("records")
            rows.append([title, *(_mean(row, first["mean"]) for row in measured), *test])
            rows.append(
                [
                    Cell(aside=f"{INDENT}median (quartiles)"),
                    *(_median(row, first["mean"]) for row in measured),
                    *[Cell()] * compared,
                ]
            )
            continue
        rows.append([title, *[Cell()] * len(groups), *test])
        for level, counts in own.groupby("level", sort=False):
            cells = [Cell(f"{row.count:.0f}", f"{words.number(row.percent, 0)}%") for row in counts.itertuples()]
            rows.append([Cell(f"{INDENT}{level}"), *cells, *[Cell()] * compared])
    return Grid(
        "Characteristics",
        "Mean ± SD with the range, or the number of patients."
        + compared * " A small p warns that the test group differs from the training group.",
        ["", *(f"{g['group'].capitalize()} (n = {g['n'] + g['missing']})" for g in groups), *["p"] * compared],
        rows,
        "cohort/characteristics.csv",
    )


def _mean(row: dict[str, Any], like: float) -> Cell:
    mean, sd, least, most = (words.figures(row[key], like) for key in ("mean", "sd", "min", "max"))
    return Cell(f"{mean} ± {sd}", words.span(least, most))


def _median(row: dict[str, Any], like: float) -> Cell:
    median, lower, upper = (words.figures(row[key], like) for key in ("median", "q1", "q3"))
    return Cell(aside=f"{median} ({words.span(lower, upper)})")


def _associations(results: Results) -> Grid:
    """An odds ratio for each graded label, and the test across groups for the others."""
    tests, fits = (
        {(row["label"], row["feature"]): row for row in results.table(f"cohort/{name}.csv").to_dict("records")}
        for name in ("group_tests", "regressions")
    )
    rows = []
    for feature in results.feature_names:
        rows.append([_feature(feature)])
        for label in results.labels:
            test = tests.get((label, feature), {})
            if fit := fits.get((label, feature)):
                ratio, low, high = (words.figures(fit[f"odds_ratio_{end}"]) for end in ("per_sd", "low", "high"))
                rows[-1] += [Cell(ratio, words.span(low, high), fit["p_holm"] < SIGNIFICANT), p_cell(fit["p_holm"])]
            else:
                name = {"anova": "ANOVA", "kruskal": "Kruskal-Wallis"}.get(test.get("test", ""), words.NOTHING)
                rows[-1] += [Cell(aside=name), p_cell(test.get("p_holm", float("nan")))]
    graded = "The odds ratio of a higher grade for one SD more of the feature, with its 95% profile interval. "
    return Grid(
        "Features against each label",
        bool(fits) * graded + "Each p is corrected over the features by Holm's method.",
        ["Feature", *(title for label in results.labels for title in (words.column(label), "p"))],
        rows,
        "cohort/regressions.csv" if fits else "cohort/group_tests.csv",
        folded=len(rows) > MOST_UNFOLDED,
    )


def _feature(name: str) -> Cell:
    return Cell(words.column(name), words.meaning(name))
