"""Kernel models: they score a row by how alike its state is to the states of some landmarks."""

from qexp.learning.kernels.adaptive import AdaptiveKernelClassifier
from qexp.learning.kernels.density import DensityAutoencoder
from qexp.learning.kernels.feature_maps import ZZ, Embedding, FeatureMap, Linear, RandomLayers
from qexp.learning.kernels.landmarks import KernelScorer
from qexp.learning.kernels.similarity import FidelityKernel, GaussianKernel, Kernel, ProjectedKernel
from qexp.learning.kernels.svm import KernelSvm

__all__ = [
    "ZZ",
    "AdaptiveKernelClassifier",
    "DensityAutoencoder",
    "Embedding",
    "FeatureMap",
    "FidelityKernel",
    "GaussianKernel",
    "Kernel",
    "KernelScorer",
    "KernelSvm",
    "Linear",
    "ProjectedKernel",
    "RandomLayers",
]
