"""Label files, as they are published and as people save them."""

import json

import pytest

from command_support import DEMO, all_predictions, assert_refused, mirror_model, predictions_of

IMAGE = DEMO / "cat.png"
NAMES = ["tabby cat", "jack-o'-lantern", "50 cent coin", "crème brûlée", "猫"]


def lines(pattern, start=0, end="\n"):
    return "".join(pattern.format(i=i, name=name) + end for i, name in enumerate(NAMES, start))


PLAIN = lines("{name}")
SAME_AS_PLAIN = {
    "no final line end": PLAIN.rstrip(),
    "crlf": lines("{name}", end="\r\n"),
    "cr": lines("{name}", end="\r"),
    "byte-order mark": "\ufeff" + PLAIN,
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "blank lines": "\n" + lines("{name}", end="\n \n"),
    "padding": lines("  {name}\t\u00a0"),
    "header": "Label\n" + PLAIN,
    "comment": "# My classes\n" + PLAIN,
    "synonyms": lines("{name}, another name"),
    "quoted": lines('"{name}, another name"'),
    "wordnet": lines("n0144076{i} {name}, another name"),
    "quoted wordnet": lines('"n0144076{i} {name}, another name"'),
    "numbered": lines("{i:4}  {name}"),
    "numbered from one": lines("{i}. {name}", start=1),
    "numbered with colons": lines("{i}:{name}"),
    "numbered out of order": "".join(reversed(lines("{i}\t{name}").splitlines(keepends=True))),
    "csv": "My classes\n\nindex,name\n" + lines('"{i}","{name}"') + ",\n",
    "csv with semicolons": lines("{i};n0144076{i};{name};"),
    "csv from floats": lines("{i}.0,{name}"),
    "number inside the quotes": lines('"{i}\u00a0{name}","another name"'),
    "numbers last": "".join(reversed(lines("{name},{i}").splitlines(keepends=True))),
    "python": repr(dict(enumerate(NAMES))).replace(", ", ",\n "),
    "json array": json.dumps(NAMES),
    "code fence": f"```txt\n{PLAIN}```\n",
    "json in a code fence": f"```json\n{json.dumps(NAMES, indent=1)}\n```",
    "json object": json.dumps(dict(reversed(list(enumerate(NAMES))))),
    "json by name": json.dumps({name: i for i, name in enumerate(NAMES)}),
    "json config": json.dumps({"model_type": "vit", "id2label": dict(enumerate(NAMES))}),
}


@pytest.fixture
def model_with(tmp_path):
    return lambda classes, **options: mirror_model(tmp_path, [1, 1, 1, classes], **options)


@pytest.fixture
def labels_seen(command, model_with):
    def read(path, classes):
        predictions = all_predictions(
            command, model_with(classes), IMAGE, classes, "--labels", path
        )
        return [prediction["label"] for prediction in predictions]

    return read


@pytest.fixture
def label_file(tmp_path):
    def write(content):
        path = tmp_path / "labels.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("form", SAME_AS_PLAIN)
def test_forms_of_one_list(labels_seen, label_file, form):
    assert labels_seen(label_file(SAME_AS_PLAIN[form]), 5) == NAMES


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2", "3"],
        ["1 star", "2 stars", "3 stars", "4 stars"],
        ["5 cents", "1 euro", "20 pence", "2 pounds"],
        ["class 1", "class 0", "class 2", "class 3"],
        ["label", "# sign", ",", '"'],
        ["[unknown]", "n/a", "n/a", "'tis"],
    ],
)
def test_names_that_look_like_syntax_are_kept(labels_seen, label_file, names):
    assert labels_seen(label_file("\n".join(names)), 4) == names


@pytest.mark.parametrize("classes", [1000, 1001])
def test_every_imagenet_list_in_the_corpus(labels_seen, corpus, classes):
    paths = sorted((corpus / "labels").glob("imagenet_100*"))
    assert len(paths) == 8
    for path in paths:
        labels = labels_seen(path, classes)[classes - 1000 :]
        assert (labels[0], labels[88], labels[967]) == ("tench", "macaw", "espresso"), path.name
        assert labels[2].replace("_", " ") == "great white shark", path.name


@pytest.mark.parametrize(
    ("name", "classes", "index", "label"),
    [
        ("coco_90.txt", 90, 12, "stop sign"),
        ("pascal_voc_21.txt", 21, 11, "dining table"),
        ("pascal_voc_21.txt", 20, 10, "dining table"),
        ("imagenet_2015_order_synset.txt", 1000, 0, "kit fox"),
        ("magika_config.json", 214, 4, "apk"),
    ],
)
def test_the_other_lists_in_the_corpus(labels_seen, corpus, name, classes, index, label):
    assert labels_seen(corpus / "labels" / name, classes)[index] == label


@pytest.mark.parametrize(("count", "classes"), [(1001, 1000), (1000, 1001)])
def test_alignment_is_announced(command, model_with, label_file, count, classes):
    path = label_file("".join(f"class {i}\n" for i in range(count)))
    result = command("classify", model_with(classes), IMAGE, "--labels", path)
    assert result.returncode == 0
    assert f"notice: there are {count} labels for {classes} classes" in result.stderr


@pytest.mark.parametrize(
    ("content", "classes", "phrase"),
    [
        (PLAIN, 4, "5 labels for 4 classes"),
        (PLAIN, 6, "5 labels for 6 classes"),
        (PLAIN, 6, "start the list with 'background'"),
        ("a\n" * 999, 1001, "999 labels for 1001 classes"),
        ("background\n" + "a\n" * 999, 1001, "1000 labels for 1001 classes"),
        ("a\n" * 1000 + "background\n", 1000, "1001 labels for 1000 classes"),
        ("a\n\nb\nc\n", 4, "empty line after 'a'"),
        ("0 a\n1 b\n3 c\n", 4, "no label has the number 2"),
        ("0 a\nb\n2 c\n3 d\n", 4, "no label has the number 1"),
        ("index,name\n0,a\n1,b\n2,c\n", 4, "3 labels for 4 classes"),
        ("0 a\n1 b\n1 c\n", 3, "two labels have the number 1"),
        ("", 4, "no labels"),
        ("[]", 4, "no labels"),
        ('["a", "b', 4, "not valid JSON"),
        ("[" * 100_000 + "]" * 100_000, 4, "is not a name"),
        ('{"a": "b"}', 4, "not a class number"),
        ("a\ncrème\n".encode("cp1252"), 2, "line 2 is not UTF-8"),
        (IMAGE.read_bytes(), 4, "not UTF-8"),
    ],
    ids=lambda item: repr(item)[:30],
)
def test_bad_lists_are_refused(command, model_with, label_file, content, classes, phrase):
    path = label_file(content)
    assert_refused(command("classify", model_with(classes), IMAGE, "--labels", path), path, phrase)


def test_a_heading_that_is_needed_as_a_class_is_announced(command, model_with, label_file):
    result = command("classify", model_with(6), IMAGE, "--labels", label_file("name\n" + PLAIN))
    assert "'name', looks like a heading" in result.stderr


def test_a_missing_or_huge_file_is_refused(command, model_with, tmp_path):
    path = tmp_path / "labels.txt"
    arguments = ("classify", model_with(4), IMAGE, "--labels", path)
    assert_refused(command(*arguments), path, "No such file")
    with path.open("wb") as file:
        file.truncate(17 << 20)
    assert_refused(command(*arguments), path, "16 MiB")


def test_a_file_overrides_the_models_own_labels(command, model_with, label_file):
    model = model_with(5, info={"labels": "too few"})
    assert_refused(command("classify", model, IMAGE), "model's own labels", "2 labels for 5")
    result = command("classify", model, IMAGE, "--labels", label_file(PLAIN), "--json")
    assert {prediction["label"] for prediction in predictions_of(result)} == set(NAMES)
