"""From a numerical point of a cone to an exact one."""
