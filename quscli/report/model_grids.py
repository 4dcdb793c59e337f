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
    skipped, scored = summary[summary.model.isna()], summary[summary.model.notna()]
    protocols = [protocol for protocol in ABOUT if protocol in set(scored.protocol)] or ["nested"]
    beside = "published" in set(scored.protocol) and ("nested" if "nested" in protocols else protocols[0])
    for protocol in protocols:
        own, published = scored[scored.protocol == protocol], protocol == beside
        named = own[own.model.isin(results.baselines)].groupby("model", sort=False).auc.mean()
        baselines = [name for name in named.index if name in named.nlargest(MOST_BASELINES)]
        rows = []
        for row in _records(_of_models(own)):
            task, model = row["task"], row["model"]
            theirs = {name: found.get((task, name, protocol), {}) for name in baselines}
            marks = tuple((r["auc"], r["auc_low"], r["auc_high"]) for r in (row, *theirs.values()) if r)
            cells = [*_opening(row), estimate(row, "auc", strong=True), Cell(marks=marks * pd.notna(row["auc"]))]
            cells += [_against(row, other, tests.get((task, model, name, protocol))) for name, other in theirs.items()]
            rows.append(cells + [estimate(found.get((task, model, "published"), {}), "auc")] * published)
        first = protocol == protocols[0]
        rows += [[Cell(words.task(row["task"])), Cell(aside=row["note"])] for row in _records(skipped)] * first
        caption = {
            ABOUT[protocol]: True,
            "The bar is the 95% interval.": first,
            "Open circles are baselines, each with the p of a paired test against the model, in bold under 0.05 and "
            "not corrected for the number of tasks.": first and baselines,
            f"These are the best {MOST_BASELINES} of {len(named)} baselines.": len(named) > len(baselines),
            "The paper's protocol tends to flatter: use it to compare with the paper, not as a forecast.": published,
        }
        header = ["Task", PATIENTS, "Model", "AUC", "", *map(words.model, baselines), *["Paper's protocol"] * published]
        text = " ".join(sentence for sentence, applies in caption.items() if applies)
        yield Grid(
            words.PROTOCOLS[protocol],
            text,
            header,
            without_repeats(rows, 2),
            SUMMARY,
            texts=tuple(range(5, len(header))),
        )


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
    task, model = words.task(row["task"]), Cell(words.model(row["model"]))
    if pd.isna(row["n_positive"]):
        return [Cell(task, "all classes"), Cell(f"{row['n']:.0f}"), model]
    return [Cell(task), Cell(f"{row['n_positive']:.0f} / {row['n']:.0f}"), model]


def _against(model: dict[str, Any], baseline: dict[str, Any], p: float | None) -> Cell:
    """A baseline that some patients lack is scored, and compared, on the others."""
    if not baseline:
        return Cell(words.NOTHING)
    notes = [] if p is None or pd.isna(p) else ["p < 0.001" if p < 0.001 else f"p = {words.p_value(p)}"]
    notes += [f"n = {baseline['n']:.0f}"] * (baseline["n"] != model["n"])
    return Cell(words.number(baseline["auc"]), ", ".join(notes), significant=p is not None and p < SIGNIFICANT)


def _listed(features: list[str], results: Results) -> str:
    everything = len(features) == len(results.feature_names) > 8
    return f"all {len(features)}" if everything else ", ".join(map(words.column, features))
