"""Trusted: from a file about all sizes to the kernel's evidence. No other kind of file loads this."""
