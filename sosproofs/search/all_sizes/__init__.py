"""The search for statements about all sizes."""
