"""The study report. Each figure is a `Chart` and one line below, in the order of the page.

Charts are named here, not imported, so that a run with nothing to do never loads matplotlib.
"""

CHARTS = {
    "roc": "curves.ROC",
}
