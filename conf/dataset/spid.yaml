# Solar panel photographs from Kaggle, as ResNet-50 embeddings: clean against physical damage.
_target_: qexp.data.builtin.spid.Spid
negative: Clean  # the normal class, or a list
positive: Physical-Damage  # the fault class, or a list; with neither, every class stands alone
thin: null  # keep at most this many rows of each fault class; null keeps all
