"""The pages that `profile` and `diff` write, in a browser."""

import json

import numpy as np
import pytest
from onnx import helper

from command_support import save_model, value

pytestmark = pytest.mark.slow

MARKUP = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "<!--<script>\"'&amp;{{script}}",
    "__proto__",
]
HOSTILE = [*MARKUP, "bell\a turn\u202e"]
HOSTILE_SHOWN = [*MARKUP, "bell\\u0007 turn\\u202e"]
MANY = [f"layer_{index}" for index in range(5000)]


def save_chain(path, names, faulty=None, width=8):
    """A product with a rotation for each name, so that none fuses and no value dies out."""
    random = np.random.default_rng(0)
    weights = {
        f"weights_{index}": np.linalg.qr(random.normal(size=(width, width)))[0].astype(np.float32)
        for index in range(len(names))
    }
    if faulty is not None:
        weights[f"weights_{faulty}"] *= 1.5
    tensors = ["x", *names]
    nodes = [
        helper.make_node("MatMul", [tensors[index], f"weights_{index}"], [name], name)
        for index, name in enumerate(names)
    ]
    return save_model(
        path, nodes, [value("x", [4, width])], [value(names[-1], [4, width])], weights
    )


@pytest.fixture
def report(command, open_page, tmp_path):
    """Runs a command, and gives its JSON and its page."""

    def run(*arguments, status=0):
        result = command(*arguments, "--json", "--html", tmp_path / "page.html")
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout), open_page(tmp_path / "page.html")

    return run


def column(page, table, number):
    return page.locator(f"#{table} .row td:nth-child({number})").all_text_contents()


def sort_by(page, table, title):
    page.locator(f"#{table}").get_by_role("button", name=title).click()


def point_at(page, chart, share, down=18):
    """A place on the page, some share of the way along a chart's horizontal axis."""
    box = page.locator(chart).bounding_box()
    left, right = box["x"] + 62, box["x"] + box["width"] - 20
    return left + share * (right - left), box["y"] + down


def assert_no_markup_came_alive(page):
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0


def assert_few_elements(page):
    """The work of drawing, sorting and scrolling follows this number."""
    assert page.locator("*").count() < 2000


def test_a_profile_shows_hostile_names_as_text(report, tmp_path):
    model = save_chain(tmp_path / "<img src=x>.onnx", HOSTILE)
    _, page = report("profile", model, "--runs", 3)
    assert page.inner_text("h1") == "<img src=x>.onnx"
    sort_by(page, "steps", "#")
    assert column(page, "steps", 2) == HOSTILE_SHOWN
    for index, name in enumerate(HOSTILE_SHOWN):
        page.locator("#steps .row").nth(index).click()
        assert page.locator("#details dd").first.text_content() == name
    box = page.locator("#timeline .ring").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.locator("#tooltip div").first.text_content() == HOSTILE_SHOWN[-1]
    assert_no_markup_came_alive(page)


def test_a_profile_of_5000_operators_sorts_filters_and_zooms(report, tmp_path):
    printed, page = report("profile", save_chain(tmp_path / "m.onnx", MANY), "--runs", 3)
    slowest = sorted(printed["steps"], key=lambda step: -step["median_ms"])
    assert column(page, "steps", 2)[:5] == [step["sources"][0] for step in slowest[:5]]
    assert page.inner_text("#filter-count") == "5,000 of 5,000"
    assert (
        "".join(dots.get_attribute("d") for dots in page.locator(".dots").all()).count("M") == 5000
    )
    assert_few_elements(page)

    sort_by(page, "steps", "Operator")
    assert column(page, "steps", 2)[:12] == MANY[:12]
    page.locator("#steps").evaluate("box => box.scrollTop = box.scrollHeight")
    page.get_by_role("cell", name="layer_4999").click()
    page.keyboard.press("ArrowUp")
    assert page.locator("#details dd").first.text_content() == "layer_4998"
    page.fill("#filter", "matmul LAYER_432")
    assert column(page, "steps", 2) == ["layer_432", *MANY[4320:4330]]

    def spans_drawn():
        return page.get_attribute("#timeline .area", "d").count("M")

    assert spans_drawn() == 5000
    page.locator("#timeline").scroll_into_view_if_needed()
    page.mouse.move(*point_at(page, "#timeline", 0.5))
    page.mouse.down()
    page.mouse.move(*point_at(page, "#timeline", 0.55))
    page.mouse.up()
    assert spans_drawn() < 5000
    page.click("#zoom-out")
    assert spans_drawn() == 5000


def test_a_diff_shows_hostile_names_as_text(report, tmp_path):
    a = save_chain(tmp_path / "<img src=x>.onnx", HOSTILE)
    printed, page = report("diff", a, save_chain(tmp_path / "b.onnx", HOSTILE, faulty=1), status=1)
    assert page.inner_text("#outcome") == "The outputs differ"
    assert page.text_content("#message") == printed["first_divergence"]["message"]
    assert HOSTILE[1] in page.inner_text("#blame")
    assert column(page, "pairs", 2) == column(page, "pairs", 3) == ["x", *HOSTILE_SHOWN]
    for index, name in enumerate(HOSTILE_SHOWN, start=1):
        page.mouse.click(*point_at(page, "#depth", (index + 0.5) / 6))
        assert page.locator("#tooltip div").first.text_content() == name
        assert name in page.inner_text("#details")
        assert page.locator("#histogram .histogram").count() == 2
    assert_no_markup_came_alive(page)


def test_a_diff_of_5000_operators_opens_at_the_fault(report, tmp_path):
    a, b = save_chain(tmp_path / "a.onnx", MANY), save_chain(tmp_path / "b.onnx", MANY, faulty=3210)
    _, page = report("diff", a, b, status=1)
    assert page.inner_text("#filter-count") == "5,001 of 5,001"
    assert "layer_3210" in page.inner_text("#pairs [aria-selected=true]")
    assert_few_elements(page)
    sort_by(page, "pairs", "Own")
    assert column(page, "pairs", 2)[0] == "layer_3210"
    # Weights that are 1.5 times as large give an error of a half.
    assert column(page, "pairs", 7)[0] == "0.5"


def test_equal_models_have_an_infinite_snr(report, tmp_path):
    model = save_chain(tmp_path / "m.onnx", MANY[:3])
    _, page = report("diff", model, model)
    assert page.inner_text("#outcome") == "The outputs match"
    assert column(page, "pairs", 10) == ["∞"] * 4
    assert "NaN" not in page.inner_html("#depth")


def test_the_samples_whose_class_flipped_come_first(report, tmp_path):
    def save_scorer(name, bias):
        nodes = [helper.make_node("Add", ["x", "bias"], ["y"])]
        ends = [value("x", [1, 3])], [value("y", [1, 3])]
        return save_model(tmp_path / name, nodes, *ends, {"bias": np.float32(bias)})

    data = tmp_path / "data"
    data.mkdir()
    for name, scores in {"clear": [9, 1, 1], "<i>close": [2, 1, 1.5], "last": [1, 2, 9]}.items():
        np.save(data / f"{name}.npy", np.float32([scores]))
    a, b = save_scorer("a.onnx", [1, 1, 1]), save_scorer("b.onnx", [1, 1, 2])
    _, page = report("diff", a, b, "--data", data, status=1)
    assert column(page, "samples", 1)[0].endswith("<i>close.npy")
    assert [column(page, "samples", number)[0] for number in (3, 4)] == ["0", "2"]
    assert column(page, "samples", 5) == ["yes", "", ""]
    assert "1 of 3" in page.inner_text("#figures")


def test_a_page_may_fetch_nothing(report, tmp_path):
    _, page = report("profile", save_chain(tmp_path / "m.onnx", MANY[:1]), "--runs", 1)
    attempt = "fetch('data:,text').then(() => 'fetched', () => 'refused')"
    assert page.evaluate(attempt) == "refused"
