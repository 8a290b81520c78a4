"""The one place that starts or joins Ray and finds MLflow."""
