"""The convolutional estimator's input and diagnostics."""
