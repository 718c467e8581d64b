"""Run identity and the MLflow store."""

import os

# MLflow reads these as it is imported.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # it logs a traceback for each error that it raises
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# Its own seven retries take four minutes; the outbox retries instead, while jobs go on.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
