"""From raw rows to the components that a model sees."""
