"""Steps of a proof by hand that take several of the kernel's rules."""
