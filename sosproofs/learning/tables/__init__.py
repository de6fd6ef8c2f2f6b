"""Tables as people save them: their layout in text, and which of their rows and columns are samples."""
