# Minibatch Adam that stops once the loss is flat.
_target_: qexp.learning.optimizers.AdamUntilFlat
learning_rate: 0.01
steps: 10000 # at most
batch_size: 32 # rows, drawn with replacement
window: 200 # it stops when the mean loss of this many steps is level with that of as many before
