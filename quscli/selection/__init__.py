"""Feature selectors. Each is one file and one line below; its key is a value of `select.method`."""

from quscli.selection import combinations, keep_all
from quscli.selection.selector import Selector

SELECTORS: dict[str, Selector] = {
    "combinations": combinations.SELECTOR,
    "all": keep_all.SELECTOR,
}
