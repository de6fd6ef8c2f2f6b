"""Which blocks a program needs: degrees, bases, sparsity and symmetry."""
