"""Plans the jobs of a command, runs them, logs them and shows their scores."""
