"""Every feature through each of its interfaces, on inputs of three sizes."""
