import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from scr_usb.compute.regression import FewShotRegression


@pytest.mark.parametrize("classes", [2, 3, 12])
@pytest.mark.parametrize("width", [20, 500])
def test_it_gives_the_plain_regressions_probabilities(classes, width):
    rng, targets = np.random.default_rng(0), np.arange(60) % 13 % classes
    known, new = rng.normal(size=(2, 60, width)).astype(np.float32)
    known[1] = known[0]  # Rows need not be independent.
    plain, fast = (
        kind(alpha=0.2 * width, class_weight="balanced", tol=1e-6).fit(known, targets)
        for kind in (LogisticRegression, FewShotRegression)
    )
    np.testing.assert_allclose(fast.predict_proba(new), plain.predict_proba(new), atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_label_or_two_a_class_gives_no_warning():
    features, targets = np.eye(50), np.arange(50) % 40
    fitted = FewShotRegression(alpha=0.01).fit(features, targets)
    assert fitted.predict(features).tolist() == targets.tolist()
