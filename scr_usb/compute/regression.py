"""Logistic regression for few rows of wide features."""

import warnings
from typing import Any, Self

import torch
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression


class FewShotRegression(LogisticRegression):
    """With an L2 penalty the weights lie in the span of the rows, so it is solved in that span."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with warnings.catch_warnings():
            # scikit-learn takes two labels a class for a sign of continuous targets.
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            if issparse(X) or X.shape[1] < 3 * X.shape[0]:
                return super().fit(X, y, sample_weight)
            basis, coordinates = torch.linalg.qr(torch.as_tensor(X).T)
            super().fit(coordinates.T.numpy(), y, sample_weight)
        self.coef_: Any = self.coef_ @ basis.T.numpy()
        self.n_features_in_ = X.shape[1]
        return self
