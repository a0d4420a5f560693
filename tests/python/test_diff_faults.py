"""A diff names a fault that was planted at a random operator, and finds none in untouched twins."""

import functools

import numpy as np
import pytest

import sanderling as sl
from planted_faults import KINDS, confirmed_faults, subject_for
from test_corpus import MODELS, image_input, seeded_input, sound

pytestmark = pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")

TRIALS, NEEDED = 100, 95
WITHIN = {
    "tflite": [
        "dtln_1_float",
        "mlperf_ad_int8",
        "mlperf_ic_float",
        "mlperf_ic_int8",
        "mlperf_kws_int8",
        "mlperf_vww_float",
        "mlperf_vww_int8",
        "mobilenet_v1_0.25_128_keras_int8",
        "mobilenet_v1_0.25_128_uint8",
    ],
    "onnx": ["dtln_1", "samplenet", "shufflenet_v2_int8", "ultraface_slim_320", "yunet_n_dynamic"],
}
TWINS = [
    ("tflite/dtln_1_float.tflite", "onnx/dtln_1.onnx"),
    ("tflite/basic_pitch.tflite", "onnx/basic_pitch.onnx"),
    ("tflite/ultraface_slim_320.tflite", "onnx/ultraface_slim_320.onnx"),
]


@functools.cache
def healthy(corpus, name):
    return sl.load(corpus / name, threads=1)


def inputs_for(corpus, name):
    """Twins get the same values, each in its own layout."""
    infos = healthy(corpus, name).signature().inputs
    if "basic_pitch" in name:
        return {infos[0].name: sound(infos[0].example_shape)}
    if "yunet" in name:
        return {infos[0].name: 255 * seeded_input(infos[0], (1, 3, 96, 96))}
    if pixels := MODELS.get(TWINS[2][0] if name in TWINS[2] else name):
        return {infos[0].name: image_input(infos[0], corpus / "images/astronaut.png", pixels)}
    return {info.name: seeded_input(info, seed=place) for place, info in enumerate(infos)}


def verdicts(corpus, originals, count, seed):
    """`originals` maps each model to plant in to the one that it is compared with. Gives each fault
    with what is wrong with the diff's answer, or None."""
    subjects = {subject_for(corpus / name, inputs_for(corpus, name)): name for name in originals}
    for subject, fault in confirmed_faults(list(subjects), count, seed):
        name, original = subjects[subject], originals[subjects[subject]]
        # A PAD and its convolution are one operator to a model that lacks that PAD.
        is_one = original != name or fault.partner == "planted_pad"
        accepted = {fault.operator, fault.partner if is_one else None}
        about = f"{name}, {fault.what} at '{fault.operator[:80]}'"
        faulty = sl.load(fault.model, threads=1)
        found = sl.diff(healthy(corpus, original), faulty, inputs_for(corpus, original))
        if (first := found.first_divergence) is None:
            yield fault, f"{about}: found nothing"
        elif first.b.name not in accepted:
            yield fault, f"{about}: named {first.b.type} '{first.b.name[:80]}' ({first.cause})"
        else:
            yield fault, None


def assert_names_enough(trials, kinds):
    faults, misses = zip(*trials, strict=True)
    assert (len(faults), {fault.kind for fault in faults}) == (TRIALS, set(kinds))
    misses = [each for each in misses if each]
    print(f"{TRIALS - len(misses)} of {TRIALS} named", *misses, sep="\n")
    assert TRIALS - len(misses) >= NEEDED


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("suffix", WITHIN)
def test_a_fault_is_named_within_a_format(corpus, suffix, seed):
    names = [f"{suffix}/{name}.{suffix}" for name in WITHIN[suffix]]
    assert_names_enough(verdicts(corpus, {name: name for name in names}, TRIALS, seed), KINDS)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fault_is_named_across_formats(corpus, seed):
    """The twins are float models, and so have no scale."""
    originals = dict(TWINS) | {b: a for a, b in TWINS}
    assert_names_enough(verdicts(corpus, originals, TRIALS, seed), set(KINDS) - {"scale"})


@pytest.mark.parametrize("is_random", [False, True])
@pytest.mark.parametrize(("a", "b"), [*TWINS, *(pair[::-1] for pair in TWINS)])
def test_untouched_twins_match(corpus, a, b, is_random):
    inputs = {} if is_random else inputs_for(corpus, a)
    found = sl.diff(healthy(corpus, a), healthy(corpus, b), inputs)
    assert found.match
    assert found.first_divergence is None
    roles = [pair.role for pair in found.pairs]
    assert roles.count("output") == len(healthy(corpus, a).signature().outputs)
    assert "inner" in roles


@pytest.mark.parametrize(("a", "b"), TWINS)
def test_twins_are_given_the_same_values(corpus, a, b):
    for x, y in zip(inputs_for(corpus, a).values(), inputs_for(corpus, b).values(), strict=True):
        np.testing.assert_array_equal(x, y if x.shape == y.shape else y.transpose(0, 2, 3, 1))
