"""Column names, set_output, and models that have been sent to other processes."""

import facepca_rs as fp
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.utils import estimator_checks

CHECKS = [
    "check_dataframe_column_names_consistency",
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_global_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_global_set_output_transform_polars",
]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("model", [fp.Eigenfaces(2), fp.Fisherfaces()], ids=repr)
def test_scikit_learns_checks(model, check):
    getattr(estimator_checks, check)(type(model).__name__, model)


@pytest.mark.parametrize("model", [fp.Eigenfaces(2), fp.FaceRecognizer("eigenfaces")], ids=repr)
def test_a_saved_model_refuses_reordered_columns(model, random, tmp_path):
    frame = pd.DataFrame(random.normal(size=(20, 4)), columns=list("abcd"))
    fp.save(model.fit(frame, np.arange(20) % 4), tmp_path / "m")
    loaded = fp.load(tmp_path / "m")
    assert loaded.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        (getattr(loaded, "predict", None) or loaded.transform)(frame[list("badc")])


def test_scattered_models_work(drawn, tmp_path):
    models = [fp.Eigenfaces(20), fp.TwoDPCA(5, side="both"), fp.FaceRecognizer()]

    def use(model, images):
        return model.kneighbors(images)[0] if hasattr(model, "predict") else model.transform(images)

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, local_directory=tmp_path) as cluster, Client(cluster) as client:
        for model in models:
            scattered = client.scatter(model.fit(drawn.images[:80], drawn.labels[:80]))
            remote = client.submit(use, scattered, drawn.images[80:90]).result()
            np.testing.assert_array_equal(remote, use(model, drawn.images[80:90]))
