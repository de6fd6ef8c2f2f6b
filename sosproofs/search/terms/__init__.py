"""The search for inequalities with quotients, roots, abs, min and max: lower them to polynomials."""
