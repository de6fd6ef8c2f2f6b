"""A derivation multiplied out into one identity, which is displayed, exported or handed over as data."""
