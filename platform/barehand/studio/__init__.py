"""The simulated motion-capture studio."""
