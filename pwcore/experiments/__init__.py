"""The book's experiments, and tools for your own. Needs the ``experiments`` extra."""

# Lazy, so that the command line starts quickly and can report a missing extra.
lazy from pwcore.experiments.compare import compare_aggregators
lazy from pwcore.experiments.runner.execution import run
lazy from pwcore.experiments.runner.store import read_table
lazy from pwcore.experiments.runner.tasks import Task, cached
lazy from pwcore.experiments.sampling import (
    exponential_errors,
    mixed_errors,
    sample_scores,
    tree_errors,
)
lazy from pwcore.experiments.significance import (
    average_ranks,
    bootstrap_interval,
    critical_distance,
    friedman_test,
    nemenyi_test,
    win_tie_loss,
)

__all__ = [
    "Task",
    "average_ranks",
    "bootstrap_interval",
    "cached",
    "compare_aggregators",
    "critical_distance",
    "exponential_errors",
    "friedman_test",
    "mixed_errors",
    "nemenyi_test",
    "read_table",
    "run",
    "sample_scores",
    "tree_errors",
    "win_tie_loss",
]
