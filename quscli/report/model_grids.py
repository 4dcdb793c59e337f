"""The page's tables of how well the models do, and of what they are made of."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from quscli.artifacts.files import load_json
from quscli.report import words
from quscli.report.grid import SIGNIFICANT, Cell, Grid, estimate, p_cell, without_repeats
from quscli.report.results import Results

SUMMARY = "evaluate/summary.csv"
MOST_BASELINES, MOST_RANKS = 4, 3
PATIENTS = "Positive / all"
ABOUT = {
    "holdout": "These patients had no part in choosing features, models or cut-offs.",
    "nested": "Features, models and cut-offs were chosen afresh in each fold, without the patients scored there.",
    "leave_site_out": "Each site was scored by a model made without it.",
}
SCORES = {"gmean": "G-mean", "oob_auc": "Out-of-bag AUC"}
AT_CUT_OFF = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
}


def answers(results: Results) -> Iterator[Grid]:
    """For each protocol, every model's AUC against the baselines."""
    summary, comparisons = results.table(SUMMARY).query("subset == 'all'"), results.table("evaluate/comparisons.csv")
    tests = {(c.task, c.model, c.against, c.protocol): c.p for c in comparisons.itertuples() if c.subset == "all"}
    found = {(row["task"], row["model"], row["protocol"]): row for row in _records(summary)}
    protocols = [protocol for protocol in ABOUT if protocol in set(summary.protocol)]
    for protocol in protocols:
        own = summary[summary.protocol == protocol]
        named = own[own.model.isin(results.baselines)].groupby("model", sort=False).auc.mean()
        baselines = [name for name in named.index if name in named.nlargest(MOST_BASELINES)]
        published = "published" in set(summary.protocol) and protocol == (
            "nested" if "nested" in protocols else protocols[0]
        )
        rows = []
        for row in _records(_of_models(own)):
            task, model = row["task"], row["model"]
            if pd.isna(row["auc"]):
                rows.append([Cell(words.task(task)), Cell(f"{row['n']:.0f}"), Cell(aside=str(row["note"]))])
                continue
            theirs = [found.get((task, name, protocol), {}) for name in baselines]
            marks = tuple((r["auc"], r["auc_low"], r["auc_high"]) for r in (row, *theirs) if r)
            cells = [*_opening(row), estimate(row, "auc", strong=True), Cell(marks=marks)]
            for name, other in zip(baselines, theirs, strict=True):
                cells.append(_against(other.get("auc", float("nan")), tests.get((task, model, name, protocol))))
            rows.append(cells + [estimate(found.get((task, model, "published"), {}), "auc")] * published)
        caption = [ABOUT[protocol], "The bar is the 95% interval."]
        if baselines:
            caption.append(
                "Open circles are baselines on the same patients, each with the p of a paired test against the model, "
                "in bold under 0.05 and not corrected for the number of tasks."
            )
        if len(named) > len(baselines):
            caption.append(f"These are the best {MOST_BASELINES} of {len(named)} baselines.")
        if published:
            caption.append(
                "The paper's protocol tends to flatter: use it to compare with the paper, not as a forecast."
            )
        header = ["Task", PATIENTS, "Model", "AUC", "", *map(words.model, baselines), *["Paper's protocol"] * published]
        yield Grid(words.PROTOCOLS[protocol], " ".join(caption), header, without_repeats(rows, 2), SUMMARY)


def performance(results: Results) -> Iterator[Grid]:
    summary = results.table(SUMMARY).dropna(subset="auc")
    models = _of_models(summary[summary.protocol != "published"])
    for number, protocol in enumerate(protocol for protocol in ABOUT if protocol in set(models.protocol)):
        own = _records(models[(models.protocol == protocol) & (models.subset == "all")])
        yield Grid(
            f"At the cut-off: {words.PROTOCOLS[protocol].lower()}",
            "With 95% intervals. Each cut-off is Youden's, learned on training patients only. PPV and NPV hold only "
            "where the condition is as common as in this cohort.",
            ["Task", PATIENTS, "Model", *AT_CUT_OFF.values()],
            without_repeats([_opening(row) + [estimate(row, name) for name in AT_CUT_OFF] for row in own], 2),
            SUMMARY,
            folded=number > 0,
        )
    parts = _of_models(summary[summary.subset != "all"])
    rows = [
        [Cell(words.task(row["task"])), Cell(words.PROTOCOLS[row["protocol"]]), Cell(words.task(row["subset"]))]
        + _opening(row)[1:]
        + [estimate(row, name) for name in ("auc", "accuracy")]
        for row in _records(parts)
    ]
    yield Grid(
        "Subgroups, and single scans or frames",
        "The same models, scored on a part of the patients or before a patient's scores are averaged. Look for a "
        "group in which a model fails, but mind how wide the intervals of small groups are.",
        ["Task", "Protocol", "Subset", PATIENTS, "Model", "AUC", "Accuracy"],
        without_repeats(rows),
        SUMMARY,
        folded=len(rows) > 16,
    )
    yield _comparisons(results)


def final_models(results: Results) -> Iterator[Grid]:
    rows = [
        [Cell(words.task(task)), Cell(words.model(name)), Cell(_listed(model["features"], results))]
        for task, folder in results.models.items()
        for name, model in load_json(folder / "model.json", "model")["models"].items()
        if model["features"] and ":" not in name
    ]
    caption = "The models in the train folder, which were fitted on all development patients."
    yield Grid("The final models", caption, ["Task", "Model", "Features"], without_repeats(rows), texts=(2,))


def ranking(results: Results) -> Iterator[Grid]:
    table = results.table("select/ranking.csv")
    if table.empty or not (scores := list(table.select_dtypes(float))):
        return
    table["task"] = table.task.map(words.task) + ((": " + table["class"]).fillna("") if "class" in table else "")
    most = MOST_RANKS if table.task.nunique() > 3 else 10
    best = table[table.selected.astype(bool)].groupby("task", sort=False).head(most)
    rows = [
        [Cell(row["task"]), Cell(" + ".join(map(words.column, row["features"].split("+"))))]
        + [Cell(words.number(row[name], 3)) for name in scores]
        for row in _records(best)
    ]
    yield Grid(
        "The ranking",
        f"Up to {most} of those that were kept for each task. These scores chose the features, so they are optimistic: "
        "quote the results at the top instead. Where they barely differ, the choice is close to arbitrary.",
        ["Task", "Features", *(SCORES.get(name, name.capitalize()) for name in scores)],
        without_repeats(rows),
        "select/ranking.csv",
        texts=(1,),
    )


def _comparisons(results: Results) -> Grid:
    table, rows = results.table("evaluate/comparisons.csv"), []
    if not table.empty:
        wanted = ~table.against.str.startswith("baseline:") | table.against.isin(results.baselines)
        for row in _records(table[wanted & (table.subset == "all")]):
            names = (
                words.task(row["task"]),
                words.PROTOCOLS[row["protocol"]],
                *map(words.model, (row["model"], row["against"])),
            )
            rows.append([*map(Cell, names), estimate(row, "difference"), p_cell(row["p"], str(row["test"]))])
    return Grid(
        "Paired comparisons",
        "The model's AUC minus the other's, on the same patients. An interval that holds zero shows no difference.",
        ["Task", "Protocol", "Model", "Against", "Difference in AUC", "p"],
        without_repeats(rows),
        "evaluate/comparisons.csv",
        folded=True,
    )


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _of_models(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[~summary.model.fillna("").astype(str).str.contains(":")]


def _opening(row: dict[str, Any]) -> list[Cell]:
    positive = "" if pd.isna(row["n_positive"]) else f"{row['n_positive']:.0f} / "
    return [Cell(words.task(row["task"])), Cell(f"{positive}{row['n']:.0f}"), Cell(words.model(row["model"]))]


def _against(auc: float, p: float | None) -> Cell:
    if p is None or pd.isna(p):
        return Cell(words.number(auc))
    return Cell(words.number(auc), "p < 0.001" if p < 0.001 else f"p = {words.p_value(p)}", significant=p < SIGNIFICANT)


def _listed(features: list[str], results: Results) -> str:
    everything = len(features) == len(results.feature_names) > 8
    return f"all {len(features)}" if everything else ", ".join(map(words.column, features))
