"""The decision tree of Hüllermeier and Vanderlooy (2010): C4.5 (Quinlan 1993)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np
from scipy.special import ndtri
from sklearn.utils import check_scalar

from pwcore.learners.splits import TOLERANCE, rate_columns
from pwcore.learners.table import TableClassifier
from pwcore.pairs import FloatArray, IntArray

_MIN_ERRORS_SAVED = 1e-3  # a subtree that saves fewer training errors is collapsed
_PRUNING_MARGIN = 0.1  # the simpler tree wins unless it is worse by this many estimated errors
_GAIN_MARGIN = 1e-3  # a gain this far below the average still counts as average
_MANY_VALUES = 0.3  # values per row, from which a nominal column gains much by chance


@dataclass
class Node:
    """A leaf, or a test on one column with a child for each outcome.

    Parameters
    ----------
    counts : ndarray of shape (classes,)
        The training rows of each class that arrive here.
    column : int, default=-1
        The column that is tested.
    threshold : float, default=NaN
        Larger values go to the second child. NaN for a nominal column, which has a child per value.
    children : list of Node, optional
        Empty for a leaf.
    """

    counts: FloatArray
    column: int = -1
    threshold: float = np.nan
    children: list[Node] = field(default_factory=list)

    def leaves(self) -> list[Node]:
        """Return the leaves at or below this node.

        Returns
        -------
        leaves : list of Node
        """
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def errors(self) -> float:
        """Count the training rows here that are not of the most frequent class.

        Returns
        -------
        errors : float
        """
        return self.counts.sum() - self.counts.max()

    def outcomes(self, X: FloatArray, rows: IntArray) -> FloatArray:
        """Return the number of each row's branch, or NaN where its value is missing.

        Parameters
        ----------
        X : ndarray of shape (all rows, columns)
        rows : ndarray of int
            The rows of `X` to test.

        Returns
        -------
        branches : ndarray of the shape of `rows`
        """
        values = X[rows, self.column]
        if np.isnan(self.threshold):
            return values
        return np.where(np.isnan(values), np.nan, values > self.threshold)


def _divide(
    outcomes: FloatArray, rows: IntArray, weights: FloatArray, sizes: FloatArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield each branch's rows and weights. A row without an outcome is shared out by size."""
    missing = np.isnan(outcomes)
    for branch, share in enumerate(sizes / sizes.sum()):
        parts = np.where(missing, share, outcomes == branch) * weights
        yield rows[parts > 0], parts[parts > 0]


def upper_errors(size: float, errors: float, confidence: float) -> float:
    """Return the upper confidence limit on the errors of a leaf with ``size`` rows.

    Parameters
    ----------
    size : float
    errors : float
        The leaf's training errors.
    confidence : float
        The probability that the true errors exceed the limit.

    Returns
    -------
    limit : float
    """
    if size == 0:
        return 0
    if errors < 1:  # exact for no errors, and interpolated up to one
        none = size * (1 - confidence ** (1 / size))
        return none + errors * (max(upper_errors(size, 1, confidence), 1) - none)
    if errors + 0.5 >= size:
        return size
    # Wilson's bound, with a continuity correction of half an error.
    z = ndtri(1 - confidence)
    rate = (errors + 0.5) / size
    margin = z * np.sqrt(size * rate * (1 - rate) + z**2 / 4)
    return (errors + 0.5 + z**2 / 2 + margin) / (1 + z**2 / size)


class C45Tree(TableClassifier):
    """A C4.5 decision tree with Laplace-corrected leaves, like Weka's ``J48``.

    Tests are chosen by gain ratio, a nominal column has a branch for each value, and a row with a
    missing value goes down all branches in parts. Pruning replaces a subtree by a leaf, or by its
    largest branch, when a pessimistic estimate of its errors is no worse for it.

    Parameters
    ----------
    confidence : float or None, default=0.25
        The confidence level of that estimate, up to 0.5. Lower prunes more; None does not prune.
    min_rows : int, default=2
        A test must send this many rows down at least two of its branches.
    nominal : dict, optional
        For an array: the position and number of values of each nominal column.

    Attributes
    ----------
    root_ : Node
        The fitted tree.
    """

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_rows: int = 2,
        nominal: dict[int, int] | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_rows = min_rows
        self.nominal = nominal

    def _fit(self, X: FloatArray, classes: IntArray) -> None:
        check_scalar(self.min_rows, "min_rows", Integral, min_val=1)
        if self.confidence is not None:
            bounds = {"min_val": 0, "max_val": 0.5, "include_boundaries": "right"}
            check_scalar(self.confidence, "confidence", Real, **bounds)
        builder = _Builder(X, classes, self.n_values_, len(self.classes_), self.min_rows)
        rows = np.arange(len(X))
        weights = np.ones(len(X))
        self.root_ = builder.grow(rows, weights)
        if self.confidence is not None:
            self.root_ = builder.prune(self.root_, rows, weights, self.confidence)

    def _support(self, X: FloatArray) -> FloatArray:
        support = np.zeros((len(X), len(self.classes_)))
        pending = [(self.root_, self.root_, np.arange(len(X)), np.ones(len(X)))]
        while pending:
            parent, node, rows, weights = pending.pop()
            if not node.children:
                laplace = (node if node.counts.any() else parent).counts + 1
                support[rows] += np.outer(weights, laplace / laplace.sum())
            elif len(rows):
                sizes = np.array([child.counts.sum() for child in node.children])
                parts = _divide(node.outcomes(X, rows), rows, weights, sizes)
                pending += [(node, child, *part) for child, part in zip(node.children, parts)]
        return support


@dataclass
class _Builder:
    """Grows and prunes a tree. A node's share of the table is given as rows and their weights."""

    X: FloatArray
    classes: IntArray
    n_values: IntArray
    n_classes: int
    min_rows: int

    def grow(self, rows: IntArray, weights: FloatArray) -> Node:
        """Split the rows until no test helps."""
        leaf = Node(self._counts(rows, weights))
        if leaf.errors() < TOLERANCE or weights.sum() < 2 * self.min_rows - TOLERANCE:
            return leaf
        test = self._best_test(rows, weights)
        if test is None:
            return leaf
        node = Node(leaf.counts, *test)
        node.children = [self.grow(*part) for part in self._parts(node, rows, weights)]
        helps = sum(each.errors() for each in node.leaves()) < leaf.errors() - _MIN_ERRORS_SAVED
        return node if helps else leaf

    def prune(self, node: Node, rows: IntArray, weights: FloatArray, confidence: float) -> Node:
        """Keep the best of a subtree, a leaf and its largest branch, from the bottom up."""

        def estimate(tree: Node) -> float:
            leaves = tree.leaves()
            return sum(
                upper_errors(each.counts.sum(), each.errors(), confidence) for each in leaves
            )

        if not node.children:
            return node
        parts = zip(node.children, self._parts(node, rows, weights))
        node.children = [self.prune(child, *part, confidence) for child, part in parts]
        largest = max(reversed(node.children), key=lambda child: child.counts.sum())
        leaf = Node(node.counts)
        raised = self._refill(largest, rows, weights)
        if estimate(leaf) < min(estimate(node), estimate(raised)) + _PRUNING_MARGIN:
            return leaf
        if estimate(raised) < estimate(node) + _PRUNING_MARGIN:
            return self.prune(raised, rows, weights, confidence)
        return node

    def _best_test(self, rows: IntArray, weights: FloatArray) -> tuple[int, float] | None:
        """Take the best gain ratio among the tests of at least average gain."""
        columns = np.ascontiguousarray(self.X[rows].T)
        gains, ratios, thresholds = rate_columns(
            columns,
            np.argsort(columns),
            self.classes[rows],
            weights,
            self.n_values,
            self.n_classes,
            self.min_rows,
        )
        # Columns with many values stay out of the average, unless there are no others.
        few_values = self.n_values < _MANY_VALUES * len(self.X)
        averaged = gains[~np.isnan(gains) & (few_values | ~few_values.any())]
        if len(averaged) == 0:
            return None
        ratios = np.where(gains >= averaged.mean() - _GAIN_MARGIN, ratios, 0)
        column = int(np.argmax(ratios > ratios.max() - TOLERANCE))
        if ratios[column] < TOLERANCE:
            return None
        if self.n_values[column]:
            return column, np.nan
        values = self.X[:, column]  # C4.5's thresholds are values that occur in the table
        return column, values[values <= thresholds[column]].max()

    def _refill(self, node: Node, rows: IntArray, weights: FloatArray) -> Node:
        """Return a copy of a subtree that counts these rows instead of its own."""
        parts = zip(node.children, self._parts(node, rows, weights)) if node.children else ()
        children = [self._refill(child, *part) for child, part in parts]
        return Node(self._counts(rows, weights), node.column, node.threshold, children)

    def _parts(
        self, node: Node, rows: IntArray, weights: FloatArray
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield the rows and weights that a node's test sends down each branch."""
        outcomes = node.outcomes(self.X, rows)
        known = ~np.isnan(outcomes)
        n_branches = self.n_values[node.column] or 2
        sizes = np.bincount(outcomes[known].astype(np.intp), weights[known], n_branches)
        return _divide(outcomes, rows, weights, sizes.astype(float))

    def _counts(self, rows: IntArray, weights: FloatArray) -> FloatArray:
        return np.bincount(self.classes[rows], weights, self.n_classes).astype(float)
