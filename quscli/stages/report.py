"""The report: one page, from the results of all stages."""

from pathlib import Path
from typing import Any

from quscli.artifacts.files import load_json
from quscli.artifacts.signals import load_maps, load_region, load_scan
from quscli.artifacts.tables import load_table
from quscli.engine.job import Job
from quscli.report import CHARTS
from quscli.report.results import Results, ScanResults
from quscli.stages import envelope, evaluate, features, ingest, labels, maps, select, train
from quscli.stages.cohort import ScanEntry
from quscli.stages.run import Run


def update(run: Run) -> Job:
    study, scans = run.study, run.cohort.scans
    sources = _sources(run)
    arguments = {
        "models": sources["models"],
        "evaluation": sources["evaluation"],
        "figures": {
            name: Job("report", run.path("figures", name), _draw_chart, {"name": name, **sources}) for name in CHARTS
        },
        "pictures": {scan.name: _picture_job(run, scan) for scan in scans},
        "about": {
            "preset": study.preset,
            "simulated": study.simulated,
            "patients": run.cohort.rows.patient.nunique(),
            "excluded": len(set(study.ingest.exclude)),
            "evaluate": study.evaluate,
        },
    }
    run.update_scans(lambda run, scan: [_picture_job(run, scan)])
    run.require_all_scans()
    job = Job("report", study.output / "report.html", _write_page, arguments)
    run.runner.update([job])
    return job


def _sources(run: Run) -> dict[str, Any]:
    """The arguments from which a job makes `Results`."""
    return {
        "ranking": select.update(run),
        "models": train.update(run),
        "evaluation": evaluate.update(run),
        "settings": run.study.model_dump(mode="json", exclude={"output", "ingest"}),
        "features": features.update(run),
        "labels": labels.groups(run),
        "scans": {scan.name: _scan_sources(run, scan) for scan in run.cohort.scans},
    }


def _scan_sources(run: Run, scan: ScanEntry) -> dict[str, Any]:
    return {
        "patient": scan.patient,
        "visit": scan.visit,
        "scan": ingest.scan_job(run, scan),
        "envelope": envelope.job(run, scan),
        "map_files": dict(zip(run.study.estimators, maps.jobs(run, scan), strict=True)),
        "features": features.job(run, scan),
    }


def _results(ranking: Path, evaluation: Path, scans: dict[str, dict], **others: Any) -> Results:
    return Results(evaluation.parent, scans={name: ScanResults(**own) for name, own in scans.items()}, **others)


def _draw_chart(folder: Path, name: str, **sources: Any) -> None:
    from quscli.report.export import save_chart  # matplotlib is slow to load, and often not needed

    save_chart(folder, name, _results(**sources))


def _picture_job(run: Run, scan: ScanEntry) -> Job:
    arguments = {
        "scan": ingest.scan_job(run, scan),
        "envelope": envelope.job(run, scan),
        "maps": maps.jobs(run, scan),
    }
    return Job("report", run.path("pictures", scan.name, "maps.jpg"), _draw, arguments)


def _draw(path: Path, scan: Path, envelope: Path, maps: list[Path]) -> None:
    from quscli.report.pictures import scan_picture  # matplotlib is slow to load, and often not needed

    scan_picture(load_region(envelope, load_scan(scan)), [load_maps(each) for each in maps]).save(path, quality=80)


def _write_page(
    path: Path,
    models: dict[str, Path],
    evaluation: Path,
    figures: dict[str, Path],
    pictures: dict[str, Path],
    about: dict,
) -> None:
    from quscli.report.page import render

    final = {task: load_json(folder / "model.json", "model")["models"] for task, folder in models.items()}
    path.write_text(render(load_table(evaluation / "summary.csv"), figures, final, pictures, about), encoding="utf-8")
