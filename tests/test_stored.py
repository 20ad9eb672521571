"""What earlier releases pickled still opens. Each file in stored/ is kept as it was written."""

import pickle
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("stored").glob("*.pickle")), ids=lambda path: path.stem
)
def test_stored_models_predict_as_they_did(path):
    X, models = pickle.loads(path.read_bytes())
    assert models
    for model, predictions in models:
        np.testing.assert_allclose(model.predict(X), predictions, rtol=1e-12)
        assert repr(model)
