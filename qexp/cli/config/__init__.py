"""From the words of a command to typed jobs, which Hydra composes. Nothing here loads a slow library."""
