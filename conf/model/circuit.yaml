# Your own circuit, from an OpenQASM 3 or QPY file.
_target_: qexp.architectures.CircuitFile
file: ???
inputs: x # parameters whose names start with this take the row; the others are trained
observable: null # such as ZZ or {ZI: 0.5, IZ: 0.5}, with qubit 0 on the right; its highest value means fault
qubit: null # with no observable, the score is P(this qubit reads 1); by default the first that is measured
loss: cross_entropy # or squared, or linear
class_weight: balanced # all classes count alike in the loss; with null, all rows do
start: small # the starting weights: small, uniform, zeros, a list of numbers, or a .npy or text file
