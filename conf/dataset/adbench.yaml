# A table of the ADBench anomaly benchmark, one of sixteen.
_target_: qexp.data.builtin.adbench.Adbench
# annthyroid, cardio, Cardiotocography, Ionosphere, letter, mammography, musk, optdigits, PageBlocks, Pima,
# shuttle, SpamBase, thyroid, vowels, Waveform or Wilt
name: cardio
