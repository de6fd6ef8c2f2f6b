"""The best constant beside an objective that can be certified."""
