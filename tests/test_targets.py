import numpy as np
import pytest

from quscli.core.errors import InputError
from quscli.readers.tables import read_table
from quscli.validation.readers import calls
from quscli.validation.targets import targets_of


def table_of(folder, **columns):
    rows = [("patient", *columns), *((f"p{n}", *row) for n, row in enumerate(zip(*columns.values(), strict=True)))]
    (folder / "t.csv").write_text("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows))
    return read_table(folder / "t.csv")


@pytest.mark.parametrize("target", ["stage=0-1/2-3/4", "stage = f0-f1 / f2-f3 / f4", "stage=f0\u20131/f2\u20133/f4"])
def test_grades_are_grouped_however_they_are_spelled(tmp_path, target):
    (found,) = targets_of(table_of(tmp_path, stage=["F0", "f1a", "2,0", "3.0", " F 4", "NA"]), (target,))
    assert found.splits == ("stage>=2", "stage>=4")
    assert found.labels.fillna(-1).tolist() == [0, 0, 1, 1, 2, -1]


@pytest.mark.parametrize(
    ("cells", "name", "labels"),
    [
        (["Yes", "no", "Y", "FALSE"], "x>=1", [1, 0, 1, 0]),
        (["Fatty", "Control", "fatty ", "control"], "x=fatty", [1, 0, 1, 0]),
        (["severe", "no", "mild", "No"], "x", [2, 0, 1, 0]),
        (["Low  fat", "high fat", "low fat", "Healthy"], "x", [2, 1, 2, 0]),
    ],
)
def test_words_become_classes_with_the_normal_one_first(tmp_path, cells, name, labels):
    (found,) = targets_of(table_of(tmp_path, x=cells), ("x",))
    assert (found.name, found.labels.tolist()) == (name, labels)


def test_slips_among_grades_are_all_listed_and_make_no_classes(tmp_path):
    with pytest.raises(InputError, match=r"(?s)row 3.*'F2-3'.*row 5.*'unclear'"):
        targets_of(table_of(tmp_path, x=["F1", "F2-3", "F4", "unclear"]), ("x",))


def test_a_call_that_straddles_a_split_says_nothing_of_it(tmp_path):
    table = table_of(tmp_path, stage=[0, 2, 3, 4], reader=["F0-1", "F2-3", "", "4"])
    (target,) = targets_of(table, ("stage=0-1/2/3-4",))
    assert np.nan_to_num(calls(table, "reader", target, "stage"), nan=-1).tolist() == [[0, 1, -1, 1], [0, -1, -1, 1]]


def test_yes_or_no_calls_are_never_taken_for_grades(tmp_path):
    table = table_of(tmp_path, stage=[0, 2, 3, 4], reader=["no", "1", "0", "yes"])
    (target,) = targets_of(table, ("stage>=2",))
    with pytest.raises(InputError, match='"stage>=2": reader'):
        calls(table, "reader", target, "stage")
    assert calls(table, "reader", target, "stage>=2")[0].tolist() == [0, 1, 0, 1]
