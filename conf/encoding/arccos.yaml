# arccos of half of each component, clipped to [-1, 1].
name: arccos
