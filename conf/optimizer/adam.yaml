# Minibatch Adam.
_target_: qexp.learning.optimizers.Adam
learning_rate: 0.001
epochs: 100
batch_size: 64
