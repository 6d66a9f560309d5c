"""The training rows of many linear pair models, laid out so that all are evaluated at once.

A (row, pair) cell belongs to the label that wins it. So each label has a block: the rows on which
it wins, against its rivals. One matrix product per block then serves all pairs.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pwcore._evaluators.base import positions_by_key
from pwcore._fitting.linear_trainer import without_empty_columns
from pwcore.pairs import BoolArray, FloatArray, IntArray, PairSet
from pwcore.targets import Target


@dataclass
class Block:
    """The cells that one label wins."""

    label: int
    #: Its pairs, and whether it is the first label of each.
    pairs: IntArray
    is_first: BoolArray
    #: Its rows, without their empty columns, and which columns those are.
    X: Any
    columns: IntArray
    #: Each cell's weight, which broadcasts to (rows, pairs). It is 0 where the label does not win.
    weight: FloatArray
    #: Where the weight of each (column, pair) is, in the vector of all pairs' weights.
    slots: Any = None

    @cached_property
    def transposed(self) -> Any:
        return self.X.T

    @cached_property
    def single(self) -> tuple[Any, Any]:
        """X and its transpose in single precision."""
        X = self.X.astype(np.float32)
        return X, X.T

    @cached_property
    def squared(self) -> Any:
        return (self.X * self.X).T

    @cached_property
    def products(self) -> FloatArray:
        """The products of each two columns, in the order of ``numpy.triu_indices``."""
        columns = np.ascontiguousarray(self.X.T)
        result = np.empty((len(columns) * (len(columns) + 1) // 2, len(self.X)))
        start = 0
        for number, column in enumerate(columns):
            stop = start + len(columns) - number
            np.multiply(column, columns[number:], out=result[start:stop])
            start = stop
        return result


class Design:
    """Each pair has a weight for every column that its rows use. The last is its intercept."""

    def __init__(self, X: Any, target: Target, pairs: PairSet, weight: FloatArray) -> None:
        self.blocks = []
        rivals = np.concatenate([pairs.second, pairs.first])
        for label, sides in positions_by_key(np.concatenate([pairs.first, pairs.second])):
            rows, beaten = target.victories(label, rivals[sides])
            features, columns = without_empty_columns(X[rows])
            is_first = sides < len(pairs)
            cell_weight = weight[rows, None] * beaten
            block = Block(label, sides % len(pairs), is_first, features, columns, cell_weight)
            self.blocks.append(block)
        used = np.full((len(pairs), X.shape[1]), not sparse.issparse(X))
        keys = [block.pairs * X.shape[1] + block.columns[:, None] for block in self.blocks]
        for cells in keys:
            used.ravel()[cells] = True
        entries = np.flatnonzero(used)
        slot = np.empty(used.size, dtype=np.int32)
        slot[entries] = np.arange(len(entries))
        for block, cells in zip(self.blocks, keys):
            block.slots = slot[cells].astype(np.intp)
        self._lay_out(np.count_nonzero(used, axis=1), entries % X.shape[1])

    def restricted(self, kept: BoolArray) -> Design:
        """Return the design of some pairs. It shares these blocks' rows."""
        design = copy(self)
        position = np.cumsum(kept) - 1
        slot = np.cumsum(self.each(kept)) - 1
        design.blocks = []
        for block in self.blocks:
            if (own := kept[block.pairs]).any():
                part = copy(block)
                part.pairs = position[block.pairs[own]]
                part.is_first = block.is_first[own]
                part.slots = slot[block.slots.compress(own, axis=1)]
                if block.weight.shape[1] > 1:
                    part.weight = block.weight.compress(own, axis=1)
                design.blocks.append(part)
        design._lay_out(self.sizes[kept], self.columns[self.each(kept)])
        return design

    def _lay_out(self, sizes: IntArray, columns: IntArray) -> None:
        #: How many weights each pair has, where they start, and the column of every weight.
        self.sizes = sizes
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        self.columns = columns
        self.intercepts = self.starts[1:] - 1
        self.n_pairs = len(sizes)

    def each(self, per_pair: Any) -> Any:
        """Repeat each pair's value for all its weights."""
        return np.repeat(per_pair, self.sizes)

    def dot(self, one: Any, other: Any) -> Any:
        """Return each pair's inner product of two vectors of weights."""
        return np.add.reduceat(one * other, self.starts[:-1])

    def balance(self) -> None:
        """Give both labels of each pair the same total weight, as ``class_weight="balanced"``."""
        totals = [block.weight.sum(axis=0) for block in self.blocks]
        both = np.zeros(self.n_pairs)
        for block, total in zip(self.blocks, totals):
            both[block.pairs] += total
        for block, total in zip(self.blocks, totals):
            block.weight = block.weight * (both[block.pairs] / (2 * total))
