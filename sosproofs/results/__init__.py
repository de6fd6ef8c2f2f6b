"""The answers that users get, and the ways to build on them."""
