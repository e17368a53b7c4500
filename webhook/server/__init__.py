"""The webhook: AdmissionReview over TLS, on gunicorn."""
