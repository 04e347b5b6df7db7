"""Runs a sweep, when Python is given this folder."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])
    from torch_programs.sweep import main

    sys.exit(main())
