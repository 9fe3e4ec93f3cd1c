"""``python -m ffbench``."""

from ffbench.cli import console

if __name__ == "__main__":
    console()
