"""Runs one script on a format's own runtime and on sanderling.compat, changing only its import."""

import re
import textwrap

import numpy as np

from oracles import seeded

HOME_IMPORT = re.compile(r"import (ai_edge_litert\.interpreter|onnxruntime) as")


def run_script(text, given):
    """Gives all that the script passed to `see`."""
    seen = []
    scope = {"np": np, "seeded": seeded, "see": lambda *values: seen.extend(values), **given}

    def see_raised(kind, function, *arguments, **keywords):
        try:
            function(*arguments, **keywords)
        except kind:
            seen.append(kind.__name__)
        else:
            raise AssertionError(f"{function} did not raise {kind}")

    exec(compile(text, "<script>", "exec"), scope | {"see_raised": see_raised})
    return seen


def assert_same(ours, theirs, tolerance, where):
    """Types, orders and shapes are equal, and so are values but for rounding."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, tolerance, f"{where}[{place}]")
    elif isinstance(theirs, np.ndarray | np.generic | float):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        if theirs.dtype.kind in "fc":
            allowed = tolerance(np.abs(theirs).max(initial=0))
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed, err_msg=where)
        else:
            np.testing.assert_array_equal(ours, theirs, where)
    else:
        assert ours == theirs, where


def assert_script_agrees(script, *, tolerance=1e-4, floor=0, **given):
    """A float may be off by `tolerance` of the largest in its array, or by `floor`."""
    text = textwrap.dedent(script)
    changed, count = HOME_IMPORT.subn("import sanderling.compat as", text)
    assert count == 1
    theirs = run_script(text, given)
    assert theirs
    ours = run_script(changed, given)
    assert_same(ours, theirs, lambda largest: max(tolerance * largest, floor), "seen")
