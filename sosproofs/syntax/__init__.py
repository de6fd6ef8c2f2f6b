"""What people type: text and SymPy, read into the kernel's terms and written back."""
