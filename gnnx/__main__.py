"""``python -m gnnx``."""

from gnnx.cli import main

if __name__ == "__main__":
    main()
