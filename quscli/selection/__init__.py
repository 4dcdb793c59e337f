"""Feature selectors. Each is one file and one line below; its key is a value of `select.method`."""

from quscli.selection import combinations, keep_all, lasso
from quscli.selection.selector import Selector

SELECTORS: dict[str, Selector] = {
    "combinations": combinations.SELECTOR,
    "lasso": lasso.SELECTOR,
    "all": keep_all.SELECTOR,
}
