"""The three base learners of Hüllermeier and Vanderlooy (2010, §7), without Java.

The paper used Weka's ``MultilayerPerceptron``, ``IBk`` and ``J48``. These classifiers behave as
those do under the paper's options, nominal and missing values included. Numba compiles their
kernels on first use, and keeps the result on disk where it may.
"""

from pwcore.learners.knn import WeightedNeighbors
from pwcore.learners.mlp import SigmoidNetwork
from pwcore.learners.table import encode_frame
from pwcore.learners.tree import C45Tree

__all__ = ["C45Tree", "SigmoidNetwork", "WeightedNeighbors", "encode_frame"]
