"""Models beside the same ones written the usual way. Each module here has ``contests()``."""
