"""Looking for evidence. Nothing here is trusted: what it finds goes through the kernel."""
