"""ONNX's operators on strings and tokens."""

import numpy as np
import pytest

import sanderling as sl
from agreement import assert_gives, check_onnx
from onnx_models import Input, single
from oracles import seeded

TEXTS = np.array([["a b  c", " é, x ,"], ["", "one,,two, three and more than fits"]], object)


def test_joining():
    check_onnx("StringConcat", TEXTS, TEXTS[0])


@pytest.mark.parametrize("delimiter", [None, "", ",", ", "])
@pytest.mark.parametrize("most", [None, 0, 1, 5])
def test_splitting(delimiter, most):
    check_onnx("StringSplit", TEXTS, outputs=2, delimiter=delimiter, maxsplit=most)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, ["The", "été", "Ωx", "the"]),
        ({"stopwords": ["the", "ÉTÉ"]}, ["Ωx"]),
        ({"stopwords": ["the", "ÉTÉ", "ωX"]}, [""]),
        ({"stopwords": ["the"], "is_case_sensitive": 1}, ["The", "été", "Ωx"]),
        ({"case_change_action": "UPPER"}, ["THE", "ÉTÉ", "ΩX", "THE"]),
        ({"case_change_action": "LOWER"}, ["the", "été", "ωx", "the"]),
    ],
)
def test_normalizing(attributes, expected):
    words, expected = np.array(["The", "été", "Ωx", "the"], object), np.array(expected, object)
    for x, y in ((words, expected), (words[None], expected[None])):
        assert_gives(single("StringNormalizer", Input(x), **attributes), [x], [y])


NGRAMS = {
    "ngram_counts": [0, 2, 8],
    "ngram_indexes": [1, 0, 2, 5, 4, 3],
    "weights": [0.5, 1.0, 1.5, 2.0, 2.5, 3.0],
}
POOL = [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2]


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("shortest", "longest", "skips"), [(1, 1, 2), (1, 3, 0), (2, 3, 3)])
def test_counting_ngrams(mode, shortest, longest, skips):
    details = NGRAMS | {"mode": mode, "max_skip_count": skips}
    details |= {"min_gram_length": shortest, "max_gram_length": longest}
    tokens = seeded((3, 12), np.int64) % 3
    check_onnx("TfIdfVectorizer", tokens, pool_int64s=POOL, **details)
    words = tokens[0].astype(str).astype(object)
    check_onnx("TfIdfVectorizer", words, pool_strings=[*map(str, POOL)], **details)


def test_a_pool_that_does_not_fit_is_named():
    details = NGRAMS | {"min_gram_length": 1, "max_gram_length": 3, "max_skip_count": 0}
    for pool in (POOL[:5], POOL[:-1]):
        with pytest.raises(sl.Error, match="not fit"):
            sl.load(single("TfIdfVectorizer", Input(np.int64([1])), pool_int64s=pool, **details))
