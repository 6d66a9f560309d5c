"""The critical-difference diagram, which compares methods over many data sets."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
lazy import scikit_posthocs  # slow to import, and few chapters need it

from pwcore.plots.style import COLORS, GREY, NAMES


def critical_difference(
    average_ranks: Mapping[str, float] | pd.Series, distance: float, ax: Axes | None = None
) -> Axes:
    """Draw methods on an axis of average rank, as Demšar (2006) proposed.

    A bar joins the methods that the test cannot tell apart. This needs scikit-posthocs.

    Parameters
    ----------
    average_ranks : mapping or Series
        Each method's average rank. Rules and strategies get their colours and names.
    distance : float
        The critical distance: the least difference in rank that is significant.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    ax : Axes
    """
    ranks = pd.Series(average_ranks, dtype=float)
    palette = {NAMES.get(key, key): COLORS.get(key, GREY) for key in ranks.index}
    ranks = ranks.rename(NAMES)
    joined = np.abs(np.subtract.outer(ranks.to_numpy(), ranks.to_numpy())) < distance
    if ax is None:
        _, ax = plt.subplots(figsize=(6.4, 1.2 + 0.2 * len(ranks)))
    scikit_posthocs.critical_difference_diagram(
        ranks,
        # It expects p-values: 1 for a pair that is joined, 0 for one that differs.
        pd.DataFrame(joined.astype(float), index=ranks.index, columns=ranks.index),
        ax=ax,
        color_palette=palette,
        label_fmt_left="{label} ({rank:.2f}) ",
        label_fmt_right=" ({rank:.2f}) {label}",
        crossbar_props={"linewidth": 3.5},
    )
    ax.set_xlabel(f"Average rank, lower is better (critical distance {distance:.2f})")
    ax.xaxis.set_label_position("top")
    ax.spines["top"].set_visible(True)
    return ax
