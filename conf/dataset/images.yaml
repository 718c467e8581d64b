# Your own photographs, as ResNet-50 embeddings: one folder a class, or one folder of healthy ones.
# Needs the `images` extra.
_target_: qexp.data.sources.images.Images
path: ???
positive: null # the folder, or list of folders, of faults
negative: null # the normal folder or folders; with positive, the others are left out
unlabelled: false # take every picture as healthy, whatever its folder
group: null # `folder` keeps each folder inside a class on one side of every split
