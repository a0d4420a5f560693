"""Finds the first operator at which two models part, on seeded random inputs.

usage: diff.py MODEL_A MODEL_B
"""

import sys

import sanderling as sl

result = sl.diff(sys.argv[1], sys.argv[2])
print(result.to_table(rows=5))
sys.exit(0 if result.match else 1)
