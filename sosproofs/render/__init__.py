"""Results as text, LaTeX, Lean and pictures. Nothing here decides anything."""
