# Each component is an angle, unchanged.
name: none
