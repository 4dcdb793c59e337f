"""The report: one page, from the results of all stages."""

from pathlib import Path

from quscli.artifacts.files import load_json
from quscli.artifacts.signals import load_maps, load_region, load_scan
from quscli.artifacts.tables import load_table
from quscli.engine.job import Job
from quscli.stages import envelope, evaluate, ingest, maps, train
from quscli.stages.cohort import ScanEntry
from quscli.stages.run import Run


def update(run: Run) -> Job:
    study, scans = run.study, run.cohort.scans
    arguments = {
        "models": train.update(run),
        "evaluation": evaluate.update(run),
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


def _write_page(path: Path, models: dict[str, Path], evaluation: Path, pictures: dict[str, Path], about: dict) -> None:
    from quscli.report.page import render

    final = {task: load_json(folder / "model.json", "model")["models"] for task, folder in models.items()}
    summary, predictions = (load_table(evaluation / name) for name in ("summary.csv", "predictions.csv"))
    path.write_text(render(summary, predictions, final, pictures, about), encoding="utf-8")
