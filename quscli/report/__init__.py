"""The study report. Each figure is a `Chart` and one line below, in the order of the page.

Charts are named here, not imported, so that a run with nothing to do never loads matplotlib.
"""

CHARTS = {
    "roc": "curves.ROC",
    "precision_recall": "curves.PRECISION_RECALL",
    "calibration": "curves.CALIBRATION",
    "confusion": "performance.CONFUSION",
    "auc": "performance.AREAS",
    "stability": "heat.STABILITY",
    "importance": "heat.IMPORTANCE",
    "features_by_grade": "grades.BY_GRADE",
    "correlations": "heat.CORRELATIONS",
    "published_roc": "curves.PUBLISHED_ROC",
    "components": "components.COMPONENTS",
    "course": "course.COURSE",
    "burr_fit": "burr_fit.BURR_FIT",
    "network_images": "networks.IMAGES",
    "training": "networks.TRAINING",
    "patch_sizes": "networks.PATCH_SIZES",
}

SHOWS_SCANS: dict[str, str] = {"burr_fit": "burr", "network_images": "images"}
"""The charts that read `Results.scans`, each with the estimator (or `images`) that a study needs for it."""
