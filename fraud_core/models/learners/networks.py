"""Training and scoring for every Keras model."""

import io
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.models.learners import architectures, kernels
from fraud_core.models.learners.backend import keras
from fraud_core.models.predictor import Predictor, in_batches
from fraud_core.models.rows import Matrix, Rows
from fraud_core.models.zoo import KERNEL_ROWS

BATCH_CELLS = 30_000  # a convolution holds 256 numbers for each


@dataclass(frozen=True)
class Network(Predictor):
    suffix = "keras.npz"

    model: Any

    def outputs(self, x: Matrix) -> Matrix:
        return self.model(x, training=False).numpy()

    def margin(self, x: Matrix) -> Floats:
        return in_batches(self.outputs, x, _batch_rows(x))[:, 0].astype(float)

    def to_bytes(self) -> bytes:
        """Keras's own description and weights; its `.keras` writer insists on a file."""
        blob = io.BytesIO()
        np.savez(blob, self.model.to_json().encode(), *self.model.get_weights())
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        description, *weights = np.load(io.BytesIO(blob), allow_pickle=False).values()
        model = keras.models.model_from_json(description.item().decode())
        model.set_weights(weights)
        return cls(model)


@dataclass(frozen=True)
class NetworkWithSvm(Predictor):
    suffix = "keras_svm.npz"

    extractor: Network
    svm: kernels.SupportVectors

    def margin(self, x: Matrix) -> Floats:
        def decide(batch: Matrix) -> Floats:
            return self.svm.margin(self.extractor.outputs(batch))

        return in_batches(decide, x, _batch_rows(x))

    def to_bytes(self) -> bytes:
        blob = io.BytesIO()
        parts = (self.extractor, self.svm)
        np.savez(blob, *(np.frombuffer(part.to_bytes(), np.uint8) for part in parts))
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        extractor, svm = map(bytes, np.load(io.BytesIO(blob), allow_pickle=False).values())
        return cls(Network.from_bytes(extractor), kernels.SupportVectors.from_bytes(svm))


def _trained(
    architecture: Any,
    rows: Rows,
    seed: int,
    optimizer: str,
    learning_rate: float,
    epochs: int,
    patience: int,
    batch_size: int,
    min_batches: int,
    held_back: Rows | None = None,
    **shape: Any,
) -> Network:
    keras.utils.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)
    inputs = keras.Input((rows.x.shape[1],))
    # Starting at the base rate saves the many steps that learning it would take.
    output = keras.layers.Dense(1, bias_initializer=keras.initializers.Constant(rows.log_odds))
    network = Network(keras.Model(inputs, output(architecture(inputs, **shape))))

    # Thinned rows weigh far more than the frauds, whose gradients would vanish beside epsilon.
    rows = replace(rows, weight=rows.weight / rows.weight[rows.is_fraud].mean())
    rng = np.random.default_rng(seed)
    if held_back is not None:  # judged at the odds that resampling has taught
        tilt = np.exp(held_back.is_fraud * (rows.log_odds - held_back.log_odds))
        held_back = replace(held_back, weight=held_back.weight * tilt)

    step = _training_step(network.model, optimizer, learning_rate)
    batches = min(len(rows), max(min_batches, -(-len(rows) // batch_size)))
    best_loss, best_epoch, best_weights = np.inf, 0, None
    for epoch in range(epochs):
        for batch in np.array_split(rng.permutation(len(rows)), batches):
            step(rows.x[batch], np.float32(rows.is_fraud[batch]), np.float32(rows.weight[batch]))
        if held_back is None:
            continue
        margin = network.margin(held_back.x)
        if not np.isfinite(margin).all():
            break
        loss = float(held_back.weight @ (np.logaddexp(0, margin) - held_back.is_fraud * margin))
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, network.model.get_weights()
        elif epoch - best_epoch >= patience:
            break
    if best_weights:
        network.model.set_weights(best_weights)
    return network


def _training_step(model: Any, optimizer_name: str, learning_rate: float) -> Any:
    """`Model.fit` would spend longer setting up each of these short epochs than running it."""
    import tensorflow as tf

    optimizer = keras.optimizers.get(optimizer_name)
    optimizer.learning_rate = learning_rate
    optimizer.build(model.trainable_variables)
    row = tf.TensorSpec([None])

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape), row, row], autograph=False)
    def step(x: Any, is_fraud: Any, weight: Any) -> None:
        with tf.GradientTape() as tape:
            losses = tf.nn.sigmoid_cross_entropy_with_logits(
                is_fraud, model(x, training=True)[:, 0]
            )
            loss = tf.reduce_mean(weight * losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))

    return step


def _batch_rows(x: Matrix) -> int:
    return int(np.clip(BATCH_CELLS // x.shape[1], 1, 2_000))


mlp = partial(_trained, architectures.mlp)
fusion = partial(_trained, architectures.fusion)
cnn = partial(_trained, architectures.cnn)
small_cnn = partial(_trained, architectures.small_cnn)
lstm = partial(_trained, architectures.lstm)


def cnn_svm(
    rows: Rows, seed: int, C: float, gamma: float, kernel: str, **params: Any
) -> NetworkWithSvm:
    return with_svm(cnn(rows, seed, **params), rows, seed, C, gamma, kernel)


def with_svm(
    network: Network, rows: Rows, seed: int, C: float, gamma: float, kernel: str
) -> NetworkWithSvm:
    """`gamma` is per unit of the flattened features' total variance, which training leaves free."""
    flattened = network.model.get_layer(architectures.FLATTENED).output
    extractor = Network(keras.Model(network.model.input, flattened))
    rows = rows.at_most(KERNEL_ROWS, np.random.default_rng(seed))
    rows = replace(rows, x=in_batches(extractor.outputs, rows.x, _batch_rows(rows.x)))
    variance = float(rows.x.var(axis=0).sum()) or 1.0
    return NetworkWithSvm(extractor, kernels.svm(rows, seed, C, gamma / variance, kernel))
