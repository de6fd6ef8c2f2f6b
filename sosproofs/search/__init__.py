"""What to try next. Everything here only proposes."""
