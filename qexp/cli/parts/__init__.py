"""From a job to the objects that its settings describe."""
