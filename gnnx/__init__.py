"""Graph neural networks that see more than 1-WL."""
