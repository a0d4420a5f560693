"""Folders, truth, CSV and the contact sheet. The model's class is an image's brightest channel."""

import csv
import io
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sanderling as sl
from command_support import DEMO, assert_refused, mirror_model, save_image

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LABELS = ["red fox", "grün", "青", "d", "e", "f"]
HOSTILE = ["<b>=1+1", "=cmd|'/c calc'!A0", '"><img src=x onerror=alert(1)>', "@a", "+b", "-c"]
# The class that each is given, and its truth. Class 5 is never among the best five.
IMAGES = {
    "a.png": (0, 0),
    "my cat, 2.png": (1, 1),
    "sub/猫.png": (2, 2),
    "z 1.png": (0, 1),
    "zz.png": (0, 5),
}


def write_image(path, best):
    path.parent.mkdir(parents=True, exist_ok=True)
    levels = np.uint8([60, 50, 40, 30, 20, 10])
    levels[best] = 255
    save_image(path, levels.reshape(1, 2, 3))


@pytest.fixture
def model(tmp_path):
    return mirror_model(
        tmp_path, [1, 1, 2, 3], info={"layout": "NHWC", "mean_values": "0", "scale_values": "50"}
    )


@pytest.fixture
def photos(tmp_path):
    for name, (best, _) in IMAGES.items():
        write_image(tmp_path / "photos" / name, best)
    return tmp_path / "photos"


def rows(template, end="\n"):
    return "".join(
        template.format(
            name=name,
            index=index,
            label=LABELS[index],
            stem=name[:-4],
            windows=name.replace("/", "\\"),
        )
        + end
        for name, (_, index) in IMAGES.items()
    )


TRUTHS = {
    "clean": rows("{name} {index}"),
    "dot": rows("./{name} {index}"),
    "mark and CRLF": "\ufeff" + rows("{name} {index}", "\r\n"),
    "CR": rows("{name} {index}", "\r"),
    "tabs": rows("{name}\t{index}"),
    "commas": rows("{name},{index}"),
    "semicolons": "sep=;\n" + rows("{name};{index};;") + ";;;\n",
    "quoted": '"file","class"\n' + rows('"{name}","{label}"'),
    "blank lines": "\n\n" + rows("  {name}   {index} ", "\n\n"),
    "title and header": "Validation set, second try\n\nfilename,label\n"
    + rows("{name}, {index}.0"),
    "comments": "# name class\n" + rows("{name} {index}", "\n# more\n"),
    "labels": rows("{name} {label}"),
    "capitals": rows("{name}\t{label}").replace("png", "PNG").replace("red fox", "Red_Fox"),
    "more columns": rows("{name},{index},{label},0.5"),
    "class first": "label\tfile\n" + rows("{label}\t{name}"),
    "no extensions": "id\tlabel\n" + rows("{stem}\t{label}"),
    "another machine": rows("C:\\data\\val\\{windows} {index}"),
    "repeated": rows("{name} {index}") * 2,
    "numbers in titles": "Validation 2024\nRun 2\nfilename,label\n" + rows("{name},{index}"),
    "code fence": "```csv\n" + rows("{name},{index}") + "```\n",
    "sizes first": "filename,width,height,class\n" + rows('"{name}",2,1,{label}'),
    "pandas": ",label,path\n" + rows('3,{index},"{name}"'),
    "number and name": "fold;Class_ID;image;class name\n" + rows("1;{index};{stem};{label}"),
    "other images": rows("{name} {index}") + "elsewhere.png 3\n",
}


@pytest.mark.parametrize(
    ("form", "encoding"), [*((form, "utf-8") for form in TRUTHS), ("tabs", "utf-16")]
)
def test_truth_as_people_save_it(model, photos, tmp_path, form, encoding):
    (truth := tmp_path / "truth.txt").write_bytes(TRUTHS[form].encode(encoding))
    results = []
    summary = sl.Classifier(model, labels=LABELS, top=1).classify_files(
        photos, truth=truth, on_result=results.append
    )
    assert [(r.path, r.predictions[0].index, r.truth.index, r.correct) for r in results] == [
        (photos / name, best, index, best == index) for name, (best, index) in IMAGES.items()
    ]
    assert (summary.with_truth, summary.top1, summary.top5, summary.notices) == (5, 0.6, 0.8, [])
    assert summary.confusions == [
        sl.Confusion("grün", "red fox", 1),
        sl.Confusion("f", "red fox", 1),
    ]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (b"", "no line has"),
        (b"a.png 0\nzz.png 6\n", "line 2: there is no class 6"),
        (b"a.png 0\nzz.png dog\n", "line 2: 'dog' is not a class number"),
        (b"a.png\n", "line 1: 'a.png' needs"),
        (b"a.png 0\na.png 1\n", "lines 1 and 2 give 'a.png' different classes"),
        (b"other.png 0\n", "names none of the images"),
        (b"a.png 0\ncaf\xe9.png 1\n", "line 2 is not UTF-8"),
        (b"a.png,2,1,0\n", "line 1: '2' and '1' could each be the class"),
        (b"a.png 2 1 0\n", "line 1: '2' and '1' could each be the class"),
        (b"file,cat,dog\na.png,0,1\n", "line 2: '0' and '1' could each be the class"),
        (b"file,label,fold\na.png,,1\n", "line 2: the column 'label' is empty"),
        (b"file,label,fold\n,0,1\n", "line 2: no column has an image's name"),
        (b"file,label\n,0\n", "line 2: '0' needs two columns"),
        (b"file,label,fold\na, b.png,0,1\n", "line 2: it has 4 columns, and the header 3"),
        (b"file,label,class\na.png,0,1\n", "'0' and '1' are different classes"),
        (b"a 6\n", "line 1: there is no class 6"),
        (b"a.png 1.5\n", "'1.5' is not"),
    ],
)
def test_bad_truth(command, model, photos, tmp_path, text, phrase):
    (truth := tmp_path / "truth.txt").write_bytes(text)
    assert_refused(command("classify", model, photos, "--truth", truth), truth, phrase)


def test_a_name_that_two_images_have_is_refused(command, model, photos, tmp_path):
    write_image(photos / "sub/a.png", 3)
    (truth := tmp_path / "truth.txt").write_text("a.png 0\n")
    assert_refused(command("classify", model, photos, "--truth", truth), "line 1 could mean")
    truth.write_text("a.png 0\nsub/a.png 3\nzz.png -1\n")
    summary = sl.Classifier(model).classify_files(photos, truth=truth)
    assert (summary.with_truth, summary.top1) == (2, 1)
    assert "4 of 6 images" in summary.notices[0]


@pytest.mark.parametrize(
    ("model", "labels", "macaw"),
    [
        ("mobilenet_v2_1.0_224_uint8.tflite", "imagenet_1000_synset.txt", "88"),
        ("mobilenet_v2_1.0_224_uint8.tflite", "imagenet_1000_synset.txt", "n01818515"),
        ("mobilenet_v2_1.0_224_uint8.tflite", "imagenet_1001_plain.txt", "89"),
        ("mobilenet_v1_0.25_128_keras_int8.tflite", "imagenet_1001_plain.txt", "89"),
        ("mobilenet_v1_0.25_128_keras_int8.tflite", "imagenet_1000_class_index.json", "n01818515"),
    ],
)
def test_the_truth_is_aligned_with_the_labels(corpus, tmp_path, model, labels, macaw):
    (truth := tmp_path / "truth.txt").write_text(f"parrot.jpg {macaw}\n")
    classifier = sl.Classifier(corpus / "tflite" / model, labels=corpus / "labels" / labels)
    assert classifier.classify_files(corpus / "images/parrot.jpg", truth=truth).top1 == 1


def test_a_row_is_not_lent_to_a_namesake_in_another_folder(model, tmp_path):
    for name in ("cats/1.png", "dogs/1.png"):
        write_image(tmp_path / name, 0)
    (truth := tmp_path / "truth.txt").write_text("cats/1.png 0\n")
    classifier = sl.Classifier(model)
    assert classifier.classify_files(tmp_path, truth=truth).with_truth == 1
    with pytest.raises(sl.Error, match="names none of the images"):
        classifier.classify_files(tmp_path / "dogs", truth=truth)


def test_the_truth_counts_from_one_if_the_labels_do(model, photos, tmp_path):
    labels, truth = tmp_path / "labels.txt", tmp_path / "truth.txt"
    labels.write_text("".join(f"{i} {name}\n" for i, name in enumerate("abcdef", 1)))
    classifier = sl.Classifier(model, labels=labels)
    truth.write_text("a.png 1\nzz.png 6\n")
    summary = classifier.classify_files(photos, truth=truth)
    assert (summary.top1, summary.confusions) == (0.5, [sl.Confusion("f", "a", 1)])
    truth.write_text("a.png 0\n")
    with pytest.raises(sl.Error, match="the labels count from 1 to 6"):
        classifier.classify_files(photos, truth=truth)


def test_there_is_no_top_five_of_fewer_than_five(model, photos, tmp_path):
    (truth := tmp_path / "truth.txt").write_text(TRUTHS["clean"], "utf-8")
    loaded = sl.load(model, postprocess=sl.Postprocess(top=1))
    summary = sl.Classifier(loaded).classify_files(photos, truth=truth)
    assert (summary.top1, summary.top5) == (0.6, None)
    with pytest.raises(sl.Error, match="keeps only 1"):
        sl.Classifier(loaded, top=2)


def test_a_subfolder_that_cannot_be_listed_is_reported(command, model, photos, monkeypatch):
    """A path that is too long stops the superuser too."""
    monkeypatch.chdir(photos)
    for _ in range(17):
        Path("d" * 250).mkdir()
        os.chdir("d" * 250)
    os.chdir(photos)
    result = command("classify", model, photos, "--json")
    assert (result.returncode, len(result.stdout.splitlines())) == (1, len(IMAGES))
    assert "File name too long" in result.stderr


def test_a_truth_that_is_off_by_one_is_noticed(model, tmp_path):
    for best in range(1, 6):
        write_image(tmp_path / f"val/{best - 1}/a.png", best)
    summary = sl.Classifier(model).classify_files(tmp_path / "val")
    assert "100% of the predictions are one class above" in summary.notices[-1]


def test_class_named_folders(command, model, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("\n".join(LABELS), "utf-8")
    for name, best in [
        ("Red_Fox/1.png", 0),
        ("Red_Fox/day/2.png", 1),
        ("青/1.png", 2),
        ("青/2.png", 2),
    ]:
        write_image(tmp_path / "val" / name, best)
    arguments = ("classify", model, tmp_path / "val", "--labels", labels)
    text = command(*arguments).stdout
    assert ["top-1", "accuracy", "75.00%", "of", "4"] in map(str.split, text.splitlines())
    assert "2.png  (wrong: it is red fox)" in text
    result = command(*arguments, "--json", "--truth", tmp_path / "val")
    assert [json.loads(line)["correct"] for line in result.stdout.splitlines()] == [
        True,
        False,
        True,
        True,
    ]
    summary = json.loads(result.stderr.splitlines()[-1])
    assert (summary["top1"], summary["top5"]) == (0.75, 1)
    assert min(summary[f"{key}_ms"] for key in ("decode", "preprocess", "inference")) > 0

    write_image(tmp_path / "val/wolf/1.png", 0)
    assert "no accuracy is measured" in command(*arguments).stderr
    assert_refused(command(*arguments, "--truth", tmp_path / "val"), "'wolf' does not name a class")


def test_order_is_kept_and_links_are_followed_once(model, tmp_path):
    for number in range(300):
        write_image(tmp_path / f"many/{number:03}.png", number % 6)
    (tmp_path / "all").mkdir()
    (tmp_path / "all/link").symlink_to(tmp_path / "many")
    (tmp_path / "many/loop").symlink_to(tmp_path / "all")
    results = []
    sl.Classifier(model).classify_files(tmp_path / "all", on_result=results.append, workers=4)
    assert [(r.position, r.count, r.predictions[0].index) for r in results] == [
        (i, 300, i % 6) for i in range(300)
    ]


@pytest.fixture
def hostile(command, model, photos, tmp_path):
    (labels := tmp_path / "labels.json").write_text(json.dumps(HOSTILE))
    (truth := tmp_path / "truth.txt").write_text(TRUTHS["clean"], "utf-8")
    (photos / "<i>.png").write_bytes(b"")
    return lambda *flags: command(
        "classify", model, photos, "--labels", labels, "--truth", truth, *flags
    )


def test_labels_stay_text_in_csv(hostile, photos):
    result = hostile("--csv", "--top", 6)
    assert result.returncode == 1
    table = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["image"] for row in table[::6]] == [str(photos / name) for name in IMAGES]
    assert [row["label"] for row in table[:6]] == [
        name if name[0] in '<"' else f"'{name}" for name in HOSTILE
    ]
    assert sum(float(row["score"]) for row in table[:6]) == pytest.approx(1)


def test_the_contact_sheet_holds_no_markup_of_the_users(hostile, tmp_path):
    assert hostile("--html", tmp_path / "sheet.html").returncode == 1
    page = (tmp_path / "sheet.html").read_text("utf-8")
    assert [page.count(f"<figure class={kind}>") for kind in ("right", "wrong", "failed")] == [
        3,
        2,
        1,
    ]
    assert not [text for text in ("<b>", "<i>", "<img src=x", "http:", "https:") if text in page]


@pytest.mark.slow
def test_the_contact_sheet_in_a_browser(hostile, open_page, tmp_path):
    hostile("--html", tmp_path / "sheet.html")
    page = open_page(tmp_path / "sheet.html")
    assert page.locator(".prediction span").all_text_contents()[:6:2] == HOSTILE[:3]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [192] * 5
    assert "60.0%" in page.inner_text("header")
    page.check("#mistakes")
    assert page.locator("figure:visible").count() == 3


def test_a_stopped_run_leaves_no_page_and_no_input_is_replaced(command, model, photos, tmp_path):
    token, before = sl.CancelToken(), set(tmp_path.iterdir())
    with pytest.raises(sl.Cancelled):
        sl.Classifier(model).classify_files(
            photos, html=tmp_path / "sheet.html", cancel=token, on_result=lambda _: token.cancel()
        )
    assert set(tmp_path.iterdir()) == before
    assert_refused(command("classify", model, photos, "--html", photos / "a.png"), "it is an input")
    assert_refused(command("classify", model, photos, "--html", model), "it is the model")


def test_no_part_of_a_page_is_on_disk_for_a_killed_run_to_leave(model, photos, tmp_path):
    before, during = set(tmp_path.iterdir()), set()
    sl.Classifier(model).classify_files(
        photos, html=tmp_path / "sheet.html", on_result=lambda _: during.update(tmp_path.iterdir())
    )
    assert (during, set(tmp_path.iterdir())) == (before, before | {tmp_path / "sheet.html"})


def test_a_terminal_gets_a_progress_bar(build):
    ours, theirs = pty.openpty()
    arguments = [
        build / "sanderling",
        "classify",
        DEMO / "resnet18.onnx",
        *[DEMO / "cat.png"] * 2000,
    ]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 1000)
        process.kill()
    os.close(ours)
    assert b"/2000 images" in shown
