# @package _global_
# Patterns in time: circuits and their twins on 28 series of TSB-AD and 11 sets of the UCR archive.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      engine: batched

grids: # each is crossed with the axes above
  - dataset: tsb_ad
    dataset.name: >-
      001_Genesis, 001_NAB, 003_MSL, 005_NAB, 006_NAB, 015_MSL, 016_NAB, 018_Daphnet, 018_NAB, 023_NAB,
      141_MSL, 143_MSL, 146_SMAP, 147_MSL, 152_SMAP, 304_UCR, 310_UCR, 313_UCR, 326_UCR, 334_UCR, 339_UCR,
      361_UCR, 385_UCR, 532_SMAP, 537_SMAP, 538_SMAP, 541_SMAP, 544_SMAP
    model: qae_density, gaussian_density # a forecast, knn and mahalanobis stand beside each as references
  - dataset: ucr
    dataset.name: >-
      Earthquakes, ECG200, GunPoint, ItalyPowerDemand, Lightning2, Lightning7, MoteStrain, Plane, PowerCons,
      SonyAIBORobotSurface1, Trace
    model: qkernel_adaptive, gaussian_adaptive # MiniRocket with a ridge classifier stands beside each
