"""Between people and the kernel: text and SymPy in, results and proof files out."""
