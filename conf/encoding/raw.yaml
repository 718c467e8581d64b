# Each component, clipped to [-pi, pi].
name: raw
