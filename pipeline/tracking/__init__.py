"""Following runs in MLflow."""
