# Your own photographs, as ResNet-50 embeddings: one folder a class, or one folder of healthy ones.
# Needs the `images` extra.
_target_: qexp.data.sources.images.Images
path: ??? # a folder, or a pattern such as photos/*/top_*.jpg
test_path: null # more pictures, which are the test rows
label_from: null # `name`, or a folder level: 1 is the top folder, -1 the file's own; null finds it
positive: null # the class, or list of classes, of faults
negative: null # the normal class or classes; with positive, the others are left out
unlabelled: false # take every picture as healthy, whatever its path
group: null # `folder` keeps each folder inside a class on one side of every split; or none; null finds them
