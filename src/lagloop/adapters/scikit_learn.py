"""Reading scikit-learn's MLPRegressor, with any scalers of its inputs and its target."""

import warnings
from typing import Any

import numpy as np
lazy from sklearn import preprocessing
lazy from sklearn.compose import TransformedTargetRegressor
lazy from sklearn.exceptions import NotFittedError
lazy from sklearn.neural_network import MLPRegressor
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.utils.validation import check_is_fitted

from lagloop.adapters.stages import Affine, Foreign, Stage
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "relu": "relu", "tanh": "tanh"}


def read(model: Any) -> Foreign:
    def predict(rows: Floats) -> Floats:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return np.ravel(model.predict(rows.copy()))  # a scaler may work in place

    return Foreign(_regressor(model), predict, float(np.finfo(float).eps))


def _regressor(model: Any) -> list[Stage]:
    if isinstance(model, Pipeline):
        *earlier, last = (step for _, step in model.steps)
        return [*(scaler for step in earlier for scaler in _scalers(step)), *_regressor(last)]
    if isinstance(model, TransformedTargetRegressor):
        scalers = _scalers(_fitted(model).transformer_)
        return [*_regressor(model.regressor_), *(scaler.inverse() for scaler in reversed(scalers))]
    if isinstance(model, MLPRegressor):
        return _layers(_fitted(model))
    raise InputError(
        f"{type(model).__name__} cannot be imported; from scikit-learn, the regressor must be an MLPRegressor, "
        "which may be in a Pipeline or a TransformedTargetRegressor."
    )


def _layers(model: Any) -> list[Stage]:
    names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    stages: list[Stage] = []
    for weights, biases, name in zip(model.coefs_, model.intercepts_, names):
        if name not in _ACTIVATIONS:
            raise InputError(f"An MLPRegressor with the activation {name!r} cannot be imported.")
        stages += [Affine(np.asarray(weights, float).T, np.asarray(biases, float)), _ACTIVATIONS[name]]
    return stages[:-1] if stages[-1] == "linear" else stages  # so that a target's scaler joins the last layer


def _scalers(step: Any) -> list[Affine]:
    if step in (None, "passthrough") or (isinstance(step, preprocessing.FunctionTransformer) and step.func is None):
        return []
    if isinstance(step, Pipeline):
        return [scaler for _, inner in step.steps for scaler in _scalers(inner)]
    kinds = (
        preprocessing.StandardScaler,
        preprocessing.MinMaxScaler,
        preprocessing.MaxAbsScaler,
        preprocessing.RobustScaler,
    )
    if not isinstance(step, kinds):
        known = ", ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{type(step).__name__} cannot be imported; the transformers that can are {known}.")
    if getattr(step, "clip", False):
        raise InputError(f"{type(step).__name__} cannot be imported with clip=True, which is not linear.")

    ones = np.ones(_fitted(step).n_features_in_)
    if isinstance(step, preprocessing.MinMaxScaler):
        return [Affine(np.diag(ones * step.scale_), ones * step.min_)]
    scale = ones if step.scale_ is None else ones * step.scale_
    centre = step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
    return [Affine(np.diag(1 / scale), -(0.0 if centre is None else centre) / scale)]


def _fitted(model: Any) -> Any:
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"The {type(model).__name__} must be fitted before it is imported.") from None
    return model
