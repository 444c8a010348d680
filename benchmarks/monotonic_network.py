"""Fitting the small monotonic network of `alignment/evidence.py`."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from familiar_depth_ros.alignment.evidence import Network

HIDDEN_UNITS = 5
MEMBERS = 4
"""Single fits differ much on objects that they have not seen, so several are averaged."""
WEIGHT_PRECISION, GAIN_PRECISION = 2.0, 0.3
WRONG_LABEL_SHARE = 1e-4, 1e-3
"""Of the mistakes and of the hits. Sets have unlabelled objects, which must not bend the fit."""
STEPS = 300


def fit_network(
    terms: np.ndarray, hits: np.ndarray, weights: np.ndarray, signs: np.ndarray
) -> Network:
    """From (n, t) terms; the odds rise with those whose sign is 1, and fall with those at -1."""
    scales = np.where(signs < 0, -1, 1) / (terms.std(0) + 1e-6)
    centres = terms.mean(0)
    inputs = ((terms - centres) * scales).astype(np.float32)
    members = [_fit_member(inputs, hits, weights, signs != 0, seed) for seed in range(MEMBERS)]
    layers = np.stack([np.vstack([member.weights, member.biases]) for member in members])
    layer = np.column_stack([layers[..., 0].mean(0), *layers[..., 1:]])
    gains = np.concatenate([member.gains for member in members]) / MEMBERS
    return Network(layer[:-1] * scales[:, None], layer[-1] - centres * scales @ layer[:-1], gains)


def _fit_member(
    inputs: np.ndarray, hits: np.ndarray, weights: np.ndarray, rising: np.ndarray, seed: int
) -> Network:
    units, weights = HIDDEN_UNITS + 1, weights.astype(np.float32)
    sides = np.where(hits, 1, -1).astype(np.float32)
    floors = np.array(WRONG_LABEL_SHARE[::-1], np.float32)[hits.astype(int)]

    def unpacked(parameters: np.ndarray) -> Network:
        layer = parameters[:-HIDDEN_UNITS].astype(np.float32).reshape(-1, units)
        return Network(layer[:-1], layer[-1], parameters[-HIDDEN_UNITS:].astype(np.float32))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        layer, biases, gains = unpacked(parameters)
        sums = inputs @ layer + biases
        hidden = np.tanh(sums[:, 1:])
        right = expit(sides * (sums[:, 0] + hidden @ gains))
        slopes = -weights * sides * right * (1 - right) / (right + floors)
        back = np.column_stack([slopes, slopes[:, None] * gains * (1 - hidden**2)])
        prior = WEIGHT_PRECISION * (layer**2).sum() + GAIN_PRECISION * gains @ gains
        gradient = (
            (inputs.T @ back + WEIGHT_PRECISION * layer).ravel(),
            back.sum(0),
            slopes @ hidden + GAIN_PRECISION * gains,
        )
        value = prior / 2 - (weights * np.log(right + floors)).sum(dtype=float)
        return value, np.concatenate(gradient).astype(float)

    random = np.random.default_rng(seed)
    start = abs(random.normal(0, 0.1, len(rising) * units)), random.normal(0, 1, units)
    bounded = [*np.repeat(rising, units), *[False] * units, *[True] * HIDDEN_UNITS]
    result = minimize(
        loss,
        np.concatenate([*start, np.full(HIDDEN_UNITS, 0.5)]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0 if each else None, None) for each in bounded],
        options={"maxiter": STEPS},
    )
    return unpacked(result.x)
