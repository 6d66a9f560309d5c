"""The folds of the out-of-fold pass, and what each held-out row is worth as evidence."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from pwcore._fitting.likeness import neighbours_are_alike
from pwcore._fitting.repeats import Repeats, number_distinct, rank_within
from pwcore.held_out import evidence_scale
from pwcore.pairs import FloatArray, IntArray
from pwcore.targets import ClassTarget, Target

Split = tuple[IntArray, IntArray]

#: A class's rows are dealt out in about this many runs of neighbours. Row by row, a fold would be
#: tested on its training rows' neighbours in time, or on one phase of a period. With one run per
#: fold, sorted rows would be tested only where the models have seen nothing.
N_RUNS = 24
#: Where neighbours are alike, the runs must be long enough to hold most of a speaker's rows.
N_LONG_RUNS = 6
#: Rows come in episodes if a class lasts this many times as long as in shuffled rows.
EPISODE_LENGTH = 2
#: An episode is cut into runs only if fewer than this many such would make up its class.
MIN_EPISODES = 4
NEVER_TESTED = -1
#: The weight of a row that is scored but is no evidence. A weight of 0 would drop it.
NO_WORTH = 1e-9
#: A fold must train on half its share of any class that has this many rows.
MIN_SHARED_CLASS = 10


@dataclass
class Fold:
    """The rows to train on, and those to test on.

    The latter's weights say what they are worth, and any groups which of them may err together.
    """

    train: Target
    test: Target


def user_splits(cv: Any, X: Any, y: Any, target: Target, arguments: dict[str, Any]) -> list[Split]:
    """Return a splitter's (train, test) positions among the rows that have weight."""
    used = target.weight > 0
    position = np.cumsum(used) - 1
    splits = []
    for split in check_cv(cv).split(X, y, **arguments):
        train, test = (_as_rows(rows, len(used)) for rows in split)
        splits.append((position[train[used[train]]], position[test[used[test]]]))
    if not splits:
        raise ValueError("cv gave no splits. A generator is used up by one fit: pass a list.")
    return splits


def make_folds(
    cv: Integral | list[Split], X: Any, target: Target, repeats: Repeats, tests_all: bool = False
) -> list[Fold]:
    """Return the folds of some splits, or deal the rows into a number of folds."""
    groups = None if target.groups is None else number_distinct(target.groups)
    if isinstance(cv, list):
        splits = cv
    elif (n_folds := int(cv)) < 2:
        raise ValueError(f"cv must be at least 2 folds, or None for no pass, not {cv}.")
    elif repeats.kind == "counts" and target.groups is None:
        return _share_counts(n_folds, target)
    elif repeats.parents is not None and target.groups is None:
        return _around_interpolated(cv, X, target, repeats.cases, repeats.parents, tests_all)
    else:
        if groups is None:
            fold, groups = _deal(n_folds, X, target, repeats)
        else:
            fold = _deal_groups(n_folds, groups, target.strata())
        splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]
    if isinstance(target, ClassTarget):
        was_dealt = not isinstance(cv, list) and target.groups is None
        splits = splits if was_dealt else _without_neglected_classes(splits, target)
    # A row counts once, however often it is copied or held out.
    units = repeats.features if repeats.kind == "copies" else np.arange(len(target))
    times = np.bincount(np.concatenate([test for _, test in splits]), minlength=len(target))
    worth = target.weight * evidence_scale(np.bincount(units, target.weight)) / np.maximum(times, 1)
    tested = replace(target, groups=groups).with_weight(worth)
    return _usable([Fold(target.take(train), tested.take(test)) for train, test in splits])


def _usable(folds: list[Fold]) -> list[Fold]:
    for fold in folds:
        if isinstance(fold.train, ClassTarget):  # models say nothing of a class they never saw
            fold.test = fold.test.take(fold.train.sizes[fold.test.values] > 0)
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def _deal(
    n_folds: int, X: Any, target: Target, repeats: Repeats
) -> tuple[IntArray, IntArray | None]:
    """Return each row's fold, and its run if that stands for a group."""
    units = repeats.features if repeats.kind == "copies" else repeats.cases
    first_rows = np.unique(units, return_index=True)[1]
    unit_strata = target.strata()[first_rows]
    are_alike = neighbours_are_alike(X, target.rows[first_rows], unit_strata)
    n_runs = N_LONG_RUNS if are_alike else N_RUNS
    run = _runs(unit_strata, -(-n_runs // n_folds) * n_folds)
    if not isinstance(target, ClassTarget):
        # Tiny strata take turns. Tiny classes do not, so that a fold trains on as much of each.
        run += np.searchsorted(np.sort(unit_strata), unit_strata)
    turn = run[units] if repeats.kind == "copies" else run[units] + rank_within(units)[0]
    fold = turn % n_folds
    if isinstance(target, ClassTarget):  # a class with nothing to train on could not be tested
        is_spread = np.bincount(target.values, turn) > 0
        fold[~is_spread[target.values]] = NEVER_TESTED
    return fold, run[units] if are_alike else None


def _runs(strata: IntArray, n_runs: int) -> IntArray:
    """Number each stratum's runs of neighbouring rows, which are as even as its episodes allow."""
    rank, size = rank_within(strata)
    length, n_longer = np.divmod(size, n_runs)
    in_longer_run = rank < n_longer * (length + 1)
    offset = np.where(in_longer_run, rank % (length + 1), (rank - n_longer) % np.maximum(length, 1))
    starts_run = offset == 0
    # An episode is an unbroken stretch of one stratum, such as one recording. It stays whole.
    episode = np.cumsum(np.diff(strata, prepend=-1) != 0)
    changes_by_chance = np.sum(1 - size / len(strata))
    if episode[-1] * EPISODE_LENGTH < changes_by_chance:
        position, duration = rank_within(episode)
        spans_a_start = np.bincount(episode, starts_run)[episode] > 0
        is_whole = duration * MIN_EPISODES <= size
        starts_run = np.where(is_whole, spans_a_start & (position == 0), starts_run)
    order = np.argsort(strata, kind="stable")
    counted = np.cumsum(starts_run[order])
    return (counted - counted[np.searchsorted(strata[order], strata[order])])[np.argsort(order)]


def _deal_groups(n_folds: int, groups: IntArray, strata: IntArray) -> IntArray:
    """Deal whole groups in turn: by the rarest stratum in each, and then from the largest."""
    if not groups.any():
        raise ValueError("groups holds only one group, so no fold can keep it whole.")
    rarity = np.bincount(strata)[strata] * (strata.max() + 1) + strata
    rarest = np.full(groups.max() + 1, rarity.max())
    np.minimum.at(rarest, groups, rarity)
    return np.argsort(np.lexsort((-np.bincount(groups), rarest)))[groups] % n_folds


def _share_counts(n_folds: int, target: Target) -> list[Fold]:
    """Deal out the draws that each row's weight counts, as if they were written out."""
    before = np.cumsum(target.weight) - target.weight
    folds = []
    for fold in range(n_folds):
        tested: FloatArray = (before + target.weight + fold) // n_folds - (before + fold) // n_folds
        folds.append(Fold(target.with_weight(target.weight - tested), target.with_weight(tested)))
    return _usable(folds)


def _around_interpolated(
    cv: Integral, X: Any, target: Target, units: IntArray, parents: IntArray, tests_all: bool
) -> list[Fold]:
    """Test only on original rows, and train on none that was made from a test row.

    If all rows must be tested, a made one goes with its nearer parent, and is no evidence.
    """
    is_original = parents[units, 0] == units
    # The originals stand in for their whole stratum, so that the oversampling is not undone.
    strata = number_distinct(target.strata())
    share = np.bincount(strata, target.weight * is_original) / np.bincount(strata, target.weight)
    originals = target.take(is_original)
    originals = originals.with_weight(originals.weight / share[strata[is_original]])
    numbers = number_distinct(units[is_original])
    folds = make_folds(cv, X, originals, Repeats(numbers, numbers, "copies"))
    for fold in folds:
        is_tested = np.zeros(len(parents), dtype=bool)
        is_tested[units[is_original & ~np.isin(target.rows, fold.train.rows)]] = True
        fold.train = target.take(~(is_tested[parents[units, 0]] | is_tested[parents[units, 1]]))
        if tests_all:
            weight = np.full(len(target), NO_WORTH)
            weight[np.searchsorted(target.rows, fold.test.rows)] = fold.test.weight
            tested = replace(target, weight=weight)
            fold.test = tested.take(is_tested[parents[units, 0]])
    return folds


def _as_rows(rows: Any, n_rows: int) -> IntArray:
    try:
        return np.arange(n_rows)[list(rows)]
    except IndexError as error:
        raise ValueError(
            f"cv has splits that do not fit the {n_rows} rows of X. A list of splits serves one "
            "data set, so it cannot go inside another cross-validation."
        ) from error


def _without_neglected_classes(splits: list[Split], target: ClassTarget) -> list[Split]:
    """Treat a class as unseen by a fold that has under half its share of the class's rows.

    Such models are biased against the class, and evidence from them would mislead.
    """
    kept = []
    n_lost = 0
    for train, test in splits:
        present = np.bincount(target.values[train], minlength=target.n_labels)
        too_few = 2 * present * len(target) < target.sizes * len(train)
        neglected = (too_few & (target.sizes >= MIN_SHARED_CLASS))[target.values]
        kept.append((train[~neglected[train]], test))
        n_lost += int(neglected[test].sum())
    if 2 * n_lost > sum(len(test) for _, test in splits):
        warnings.warn(
            "Most held-out rows are left out, because their folds hardly train on their classes. "
            "Are the rows sorted by class, or is each class one group? Use an integer cv or a "
            "stratified splitter.",
            stacklevel=2,
        )
    return kept
