"""A proof of format 2 as an argument: its parts, reading them from the steps, and their wording."""
