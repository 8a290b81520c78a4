"""Training on Ray Train, tracked in MLflow."""
