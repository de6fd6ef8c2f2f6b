"""The search for statements with strict inequalities, logic and terms: refute the claim's negation."""

MAX_BISECTED_VARIABLES = 8
