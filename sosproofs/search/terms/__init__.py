"""The search for inequalities with quotients, roots, abs, min and max: lower them to polynomials.

Steps that apply together share the time.

- abs, min or max: split into cases until the value is known.
- Quotients: multiply by each denominator, or by its square if its sign is unknown.
- A few roots: isolate them, and raise both sides to a power.
- Many roots: treat them as variables, with one root in each square.
- An equality such as a + b + c = 3 or abc = 1: use it to make the claim homogeneous.
- Linear hypotheses: take them as coordinates, and order them until no coefficient is negative.
"""
