import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLE_DATA
from support import quscli, write_study
from test_evaluate import evaluated, patients, study


def predicted(model, path, code=0):
    done = quscli("predict", model, path, "--output", path.parent / "out.csv", "--jobs", 1)
    assert done.exit_code == code, done.output
    return pd.read_csv(path.parent / "out.csv")


def new_patients(folder, table):
    """A study that says nothing but where its table is."""
    table.to_csv(folder / "new.csv", index=False)
    return write_study(folder / "new.yaml", ingest={"patients": "new.csv"})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = study(tmp_path_factory.mktemp("t"), None, ["stage=0-1/2-3/4"], ["forest", "svm"], holdout="part", repeats=0)
    write_study(path, select={"method": "all"})
    return path.parent / "results/train/stage", evaluated(path)["predictions"]


def test_a_moved_model_repeats_the_test_groups_scores_and_classes(trained, tmp_path):
    model, expected = shutil.copytree(trained[0], tmp_path / "moved"), trained[1]
    found = predicted(model, new_patients(tmp_path, patients()[["patient", "z", "y", "x"]]))
    both = expected.merge(found, on=["patient", "task", "model"])
    assert len(both) == len(expected) == 40 * 2 * 2
    assert both.score_x.tolist() == pytest.approx(both.score_y.tolist(), abs=1e-12)
    assert both.called.tolist() == both["class"].tolist()
    assert both.predicted_x.tolist() == both.predicted_y.tolist()


def test_values_outside_the_training_range_and_missing_ones_are_marked(trained, tmp_path):
    table = pd.DataFrame({"patient": ["a", "b", "c"], "x": [2, 40, np.nan], "y": [0, -40, 0], "z": 0})
    found = predicted(trained[0], new_patients(tmp_path, table)).drop_duplicates("patient")
    assert found.out_of_range.tolist() == [False, True, False]
    assert found[["outside", "imputed"]].fillna("").to_numpy().tolist() == [["", ""], ["x+y", ""], ["", "x"]]


def test_a_patient_who_lacks_every_feature_gets_no_score(trained, tmp_path):
    table = pd.DataFrame({"patient": ["a", "b"], "x": [2, np.nan], "y": np.nan, "z": np.nan})
    found = predicted(trained[0], new_patients(tmp_path, table)).set_index("patient")
    said = ["score", "probability", "predicted", "class", "out_of_range"]
    assert found.loc["a", said].notna().all(axis=None)
    assert found.loc["b", said].isna().all(axis=None)
    assert found.note["b"].str.contains("features are missing").all()


def test_only_an_earlier_table_of_predictions_is_replaced(trained, tmp_path):
    path, output = new_patients(tmp_path, patients()[:3]), tmp_path / "out.csv"
    first = predicted(trained[0], path)
    assert predicted(trained[0], path).equals(first)
    for theirs in (patients(), first.assign(remark="mine")):
        theirs.to_csv(output, index=False)
        before, done = output.read_bytes(), quscli("predict", trained[0], path, "--output", output)
        assert (done.exit_code, output.read_bytes()) == (2, before)
        assert "no earlier table of predictions" in done.output


def test_sex_in_words_is_coded_alike_for_new_patients(tmp_path):
    table = patients().assign(z=lambda t: np.where(t.x + t.z > 2, "M", "f"))
    path = write_study(study(tmp_path, table, holdout="part", repeats=0), select={"method": "all"})
    expected, model = evaluated(path)["predictions"], tmp_path / "results/train/stage_ge2"
    assert pd.read_csv(tmp_path / "results/features/features.csv").z.tolist() == (table.z == "M").tolist()
    (new := tmp_path / "new").mkdir()
    men = table[table.z == "M"]
    both = expected.merge(predicted(model, new_patients(new, men.assign(z="Male"))), on="patient")
    assert len(both) > 10
    assert both.score_x.tolist() == pytest.approx(both.score_y.tolist())
    done = quscli("predict", model, new_patients(new, men.assign(z=2)))
    assert done.exit_code == 2
    assert "learned from words" in done.output


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def edit(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("forest.2.h5", flip_a_byte, "checksum"),
        ("svm.1.h5", lambda path: path.unlink(), "missing"),
        ("model.json", lambda path: path.write_bytes(path.read_bytes()[:500]), "not JSON"),
        ("model.json", lambda path: path.write_bytes(b"\x80\x04\x95"), "not JSON"),
        ("model.json", edit(classes=["a", "b"]), "has changed"),
        ("model.json", edit(version=99), "newer quscli"),
        ("model.json", lambda path: path.unlink(), "holds no"),
    ],
)
def test_a_damaged_model_is_refused_with_the_reason(trained, tmp_path, name, damage, reason):
    model = shutil.copytree(trained[0], tmp_path / "model")
    damage(model / name)
    done = quscli("predict", model, new_patients(tmp_path, patients()))
    assert done.exit_code == 2
    assert name in done.output
    assert reason in done.output


def test_a_lacking_column_and_an_output_that_is_an_input_are_refused(trained, tmp_path):
    path = new_patients(tmp_path, patients().drop(columns="y"))
    done = quscli("predict", trained[0], path, "--output", tmp_path / "new.csv")
    assert done.exit_code == 2
    assert "no column 'y'" in done.output
    assert "one of the study's inputs" in done.output


@pytest.fixture(scope="module")
def by_scan(tmp_path_factory):
    """The sample study, trained on rows that are frames."""
    folder = tmp_path_factory.mktemp("s") / "sample"
    path = shutil.copytree(SAMPLE_DATA, folder, ignore=shutil.ignore_patterns("results")) / "study.yaml"
    write_study(
        path,
        maps={"attenuation": False, "homodyned_k": {"window_mm": [4, 4]}},
        features={"unit": "frame"},
        select={"targets": ["steatosis>=2"], "method": "all"},
        evaluate={"repeats": 0, "test_share": 0.3, "published": False},
    )
    return path, evaluated(path)["predictions"].query("model == 'forest'")


def test_new_scans_are_measured_with_the_models_settings(by_scan, sample):
    found = predicted(by_scan[0].parent / "results/train/steatosis_ge2", sample)
    both = by_scan[1].merge(found, on="patient")
    assert len(found) == 24
    assert len(both) == 7
    assert both.score_x.tolist() == both.score_y.tolist()
    assert set(found.note) == {"simulated model"}
    assert not (sample.parent / "results/features").exists()


def test_a_scan_of_another_acquisition_is_refused_and_the_others_are_scored(by_scan, sample):
    scans = pd.read_csv(sample.parent / "scans.csv")[:3].assign(centre_mhz=[3, 5, 3])
    scans.to_csv(sample.parent / "scans.csv", index=False)
    sample.write_text("".join(line for line in sample.read_text().splitlines(True) if "phantom" not in line))
    found = predicted(by_scan[0].parent / "results/train/steatosis_ge2", sample, code=3)
    assert found.score.notna().tolist() == [True, False, True]
    assert "centre_mhz is 5.0 for this scan but 3.0 for the model" in found.note[1]


def test_the_real_pbc_table_with_missing_values_trains_a_model_that_can_be_moved(real_data, tmp_path):
    names = ["age", "bili", "chol", "albumin", "copper", "platelet", "protime"]
    path = write_study(
        tmp_path / "study.yaml",
        ingest={"patients": str(real_data / "pbc/pbc.csv")},
        features={"covariates": names},
        select={"targets": ["stage>=4"], "combinations": {"trees": 100}},
        train={"forest": {"trees": 200}},
        evaluate={"repeats": 1, "baselines": ["bili"], "comparators": []},
    )
    summary, table = evaluated(path)["summary"].set_index("model"), pd.read_csv(real_data / "pbc/pbc.csv")
    assert summary.auc["forest"] > summary.auc["baseline:bili"] > 0.65
    assert summary.loc["forest", ["n", "unlabelled"]].tolist() == [412, 6]
    assert summary.imputed["forest"] == table.dropna(subset="stage")[names].isna().sum().sum()
    before = predicted(tmp_path / "results/train/stage_ge4", path)
    moved = shutil.move(tmp_path / "results/train/stage_ge4", tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "results")
    assert before.score.count() == 418
    assert predicted(moved, path).equals(before)
