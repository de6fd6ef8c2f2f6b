"""The search for a certificate that learned atoms are close to the true ones."""
