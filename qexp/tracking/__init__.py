"""Run identity and the MLflow store."""
