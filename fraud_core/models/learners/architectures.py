"""The papers' networks, up to their last hidden layer.

Each ends in a single logit, which is the papers' two-way softmax with one weight fewer.
"""

from typing import Any

from fraud_core.models.learners.backend import keras

layers = keras.layers
Tensor = Any
FLATTENED = "flattened"


def mlp(x: Tensor, depth: int, width: int) -> Tensor:
    for _ in range(depth):
        x = layers.Dense(width, activation="relu")(x)
    return x


def fusion(x: Tensor, depth: int, width: int, wide_width: int, joint_width: int) -> Tensor:
    branches = [layers.Dense(2)(branch) for branch in (mlp(x, depth, width), mlp(x, 1, wide_width))]
    return mlp(layers.Concatenate()(branches), 1, joint_width)


def cnn(x: Tensor, filters: list[int], kernel_size: int, dropout: float) -> Tensor:
    x = layers.Dropout(dropout)(_convolved(x, filters, kernel_size))
    x = layers.Flatten(name=FLATTENED)(layers.MaxPooling1D(2, padding="same")(x))
    return mlp(mlp(x, 1, 64), 1, 32)


def small_cnn(x: Tensor, filters: list[int], kernel_size: int) -> Tensor:
    return layers.Flatten()(_convolved(x, filters, kernel_size))


def lstm(x: Tensor, units: int, activation: str) -> Tensor:
    return layers.LSTM(units, activation=activation)(_as_sequence(x))


def _convolved(x: Tensor, filters: list[int], kernel_size: int) -> Tensor:
    x = _as_sequence(x)
    for count in filters:
        x = layers.Conv1D(count, kernel_size, padding="same", activation="relu")(x)
    return x


def _as_sequence(x: Tensor) -> Tensor:
    return layers.Reshape((x.shape[1], 1))(x)
