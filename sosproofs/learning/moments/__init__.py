"""Fourth moments of standardised samples, and the number of atoms that they show."""
