"""Prints the three best classes of each image.

usage: classify.py MODEL IMAGE...
"""

import sys

import sanderling as sl

classifier = sl.Classifier(sys.argv[1], top=3)
for path in sys.argv[2:]:
    for prediction in classifier.classify(path):
        print(f"{path}: {prediction.score:.2f} {prediction.label}")
