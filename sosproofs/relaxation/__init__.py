"""From polynomial constraints to a semidefinite program, and back to exact terms."""
