"""Two models of the samples, fitted and compared by likelihood: independent sources, and sparse codes."""
