"""Reads the assembly that LT_DUMP_DIR collects."""

import re


def basic_blocks(path):
    return re.split(r"\n\.LBB\w+:|\n\tj\w+\t", path.read_text())
