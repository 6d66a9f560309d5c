"""SVC pair models that share one kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pwcore._evaluators.base import MARGIN, Evaluator, positions_by_key
from pwcore._evaluators.kernels import Kernel
from pwcore.inputs import as_dense
from pwcore.pairs import FloatArray, IntArray, PairSet
lazy from pwcore._evaluators.compiled import add_margins  # numba is slow to import

#: A dense product does about this many multiplications in the time of a sparse one.
DENSE_ADVANTAGE = 6
#: And each label's block costs as much time as this many sparse multiplications.
BLOCK_OVERHEAD = 10_000
#: LIBSVM trains on kernel values in single precision. Up to this norm of a pair's coefficients,
#: such values move its margin by about 1e-5, a hundredth of LIBSVM's tolerance.
MAX_SINGLE_NORM = 500


@dataclass
class SupportVectors:
    """Some pairs' biases, and an entry per support vector of each pair."""

    pairs: IntArray
    bias: FloatArray
    pair: IntArray
    row: IntArray
    #: The dual coefficient: positive if the row speaks for the pair's first label.
    coefficient: FloatArray


@dataclass
class Block:
    """One label's support vectors, against its rivals."""

    #: The pairs in which it is second, and then those in which it is first: the weights' rows.
    as_second: IntArray
    as_first: IntArray | slice
    #: The kernel's rows behind the weights' columns.
    columns: IntArray | slice
    weights: FloatArray


class SharedKernelEvaluator(Evaluator):
    """outputs = weights @ kernel + bias, with each row's kernel computed once for all pairs.

    The weights are sparse. But a support vector speaks for one label of its pair, so they also fall
    into a well-filled block per label, with a row per rival, which is quicker on many rows.
    """

    name = "kernel"
    chunk_size = 2**19
    frees_gil = True
    compiles = True

    def __init__(self, runs: list[SupportVectors], pairs: PairSet, svc: Any, X: Any) -> None:
        self.kinds = np.full(len(pairs), MARGIN, dtype=np.int8)
        self.bias = np.zeros(len(pairs))
        for run in runs:
            self.bias[run.pairs] = run.bias
        pair, row, coefficient = (
            np.concatenate([np.empty(0, np.intp), *(getattr(run, field) for run in runs)])
            for field in ("pair", "row", "coefficient")
        )
        label = _spoken_for(pairs, pair, coefficient)
        # In the order of their labels, a class's support vectors are one slice of the kernel.
        rows, entry, column = np.unique(row, return_index=True, return_inverse=True)
        order = np.argsort(label[entry], kind="stable")
        column = np.argsort(order)[column]
        self.support = rows[order]
        self.width = len(rows)
        shape = (len(pairs), self.width)
        self.weights = sparse.csr_array((coefficient.astype(float), (pair, column)), shape=shape)
        self.pairs = pairs
        size = np.bincount(pair, coefficient**2, minlength=1).max() ** 0.5
        self.precision = np.float32 if size <= MAX_SINGLE_NORM else np.float64
        self.kernel = None if svc.kernel == "precomputed" else Kernel(svc, X[self.support])

    @cached_property
    def blocks(self) -> list[Block]:
        """The weights by label. A small job never asks for them."""
        entries = self.weights.tocoo()
        label = _spoken_for(self.pairs, entries.row, entries.data)
        return [
            _block(entries.row[mine], entries.col[mine], entries.data[mine])
            for _, mine in positions_by_key(label)
        ]

    def features(self, X: Any) -> FloatArray:
        if self.kernel is None:
            return X.T[self.support].astype(float, copy=False)
        return self.kernel(X, self.precision)

    def outputs(self, features: FloatArray, pairs: IntArray | None = None) -> FloatArray:
        if pairs is not None:
            return self.weights[pairs] @ features + self.bias[pairs, None]
        if not self._gains_from_blocks(features.shape[1]):
            result = self.weights @ features
            result += self.bias[:, None]
            return result
        result = np.zeros((len(self.bias), features.shape[1]))
        for block in reversed(self.blocks):  # so a pair's second label comes up first
            halves = block.weights @ features[block.columns]
            result[block.as_second] = halves[: len(block.as_second)]
            result[block.as_first] += halves[len(block.as_second) :]
        result += self.bias[:, None]
        return result

    def _gains_from_blocks(self, n_rows: int) -> bool:
        saving = n_rows * self.weights.nnz - BLOCK_OVERHEAD * self.pairs.n_labels
        if saving <= 0:
            return False
        return saving > n_rows * sum(block.weights.size for block in self.blocks) / DENSE_ADVANTAGE

    def cell_features(self, features: FloatArray) -> FloatArray:
        return np.ascontiguousarray(features.T)

    def cell_outputs(self, features: FloatArray, rows: IntArray, pairs: IntArray) -> FloatArray:
        result = self.bias[pairs]
        matrix = (self.weights.data, self.weights.indices, self.weights.indptr)
        coefficients, support, starts = map(np.asarray, matrix)  # they may be memory maps
        add_margins(result, features, coefficients, support, starts, rows, pairs)
        return result

    def coefficients(self) -> tuple[Any, FloatArray]:
        if self.kernel is None or self.kernel.kind != "linear":
            return super().coefficients()
        return as_dense(self.weights @ self.kernel.reference), self.bias


def _spoken_for(pairs: PairSet, pair: IntArray, coefficient: FloatArray) -> IntArray:
    """Return the label that each entry speaks for."""
    return np.where(coefficient > 0, pairs.first[pair], pairs.second[pair])


def _block(pair: IntArray, column: IntArray, coefficient: FloatArray) -> Block:
    """Gather the entries that speak for one label."""
    pairs, row = np.unique(pair, return_inverse=True)
    columns, column = np.unique(column, return_inverse=True)
    weights = np.zeros((len(pairs), len(columns)))
    weights[row, column] = coefficient
    as_second = np.unique(pair[coefficient < 0])
    return Block(as_second, _as_slice(pairs[len(as_second) :]), _as_slice(columns), weights)


def _as_slice(ascending: IntArray) -> IntArray | slice:
    """A slice is a view, where an array of positions makes a copy."""
    if len(ascending) and ascending[-1] - ascending[0] < len(ascending):
        return slice(ascending[0], ascending[-1] + 1)
    return ascending
