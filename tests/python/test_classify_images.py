"""Decoding and resizing, seen through a model that returns its input, against Pillow."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from command_support import (
    DEMO,
    UNCHANGED,
    all_scores,
    assert_refused,
    mirror_model,
    random_pixels,
    save_image,
)

BILINEAR = Image.Resampling.BILINEAR
ORIENTATION = 0x0112


@pytest.fixture
def pixels_seen(command, tmp_path):
    def read(image, size, *flags):
        shape = (size[1], size[0], 3)
        model = mirror_model(tmp_path, [1, *shape])
        flags = (*UNCHANGED, "--activation", "none", "--layout", "NHWC", *flags)
        return all_scores(command, model, image, np.prod(shape), *flags).reshape(shape)

    return read


@pytest.fixture
def classify(command, tmp_path):
    model = mirror_model(tmp_path, [1, 4, 4, 3])
    return lambda *arguments: command("classify", model, *arguments)


def upright(path):
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def encoded(kind, **options):
    stream = io.BytesIO()
    Image.fromarray(random_pixels(40, 30)).save(stream, kind, **options)
    return stream.getvalue()


def png_file(width, height, data, interlace=0):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlace)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def test_every_corpus_image_is_read_and_resized_as_pillow_does(pixels_seen, corpus):
    paths = sorted((corpus / "images").rglob("*.*"))
    assert len(paths) >= 28
    for path in paths:
        expected = np.asarray(upright(path).resize((61, 47), BILINEAR))
        # Pillow brings its own libjpeg-turbo, and versions may round differently.
        tolerance = 1 if path.suffix == ".jpg" else 0
        assert np.abs(pixels_seen(path, (61, 47)) - expected).max() <= tolerance, path.name


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        ("PNG", "P", {"transparency": 3}),
        ("PNG", "P", {"bits": 4}),
        *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
        *[("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")],
        ("JPEG", "RGB", {"progressive": True, "subsampling": 0}),
        *[("GIF", mode, {"interlace": mode == "P"}) for mode in ("L", "P")],
        *[("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (0, 1)],
        *[
            (kind, "RGB", {"save_all": True, "append_images": [Image.new("RGB", (21, 13))]})
            for kind in ("GIF", "WEBP")
        ],
    ],
)
def test_each_kind_of_file_is_decoded_whatever_its_name(pixels_seen, tmp_path, kind, mode, options):
    path = tmp_path / "image.dat"
    Image.fromarray(random_pixels(21, 13, 4)).convert("RGB").convert(mode).save(
        path, kind, **options
    )
    assert np.abs(pixels_seen(path, (21, 13)) - upright(path)).max() <= (kind == "JPEG")


def test_alpha_is_dropped_and_sixteen_bits_keep_their_high_byte(pixels_seen, tmp_path):
    pixels = random_pixels(9, 7, 4)
    assert (pixels_seen(save_image(tmp_path / "a.png", pixels), (9, 7)) == pixels[..., :3]).all()
    deep = pixels[..., 0].astype(np.uint16) * 256 + pixels[..., 1]
    assert (pixels_seen(save_image(tmp_path / "b.png", deep), (9, 7)) == pixels[..., :1]).all()


def test_an_interlaced_png(pixels_seen, tmp_path):
    pixels = random_pixels(19, 11)
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [pixels[y::down, x::across] for y, x, down, across in [*adam7, (1, 0, 2, 1)]]
    data = b"".join(b"\0" + row.tobytes() for rows in passes for row in rows)
    (tmp_path / "a.png").write_bytes(png_file(19, 11, data, interlace=1))
    assert (pixels_seen(tmp_path / "a.png", (19, 11)) == pixels).all()


def test_a_bmp_with_its_top_row_first(pixels_seen, tmp_path):
    data = bytearray(encoded("BMP"))
    struct.pack_into("<i", data, 22, -30)
    (tmp_path / "a.bmp").write_bytes(data)
    assert (pixels_seen(tmp_path / "a.bmp", (40, 30)) == random_pixels(40, 30)[::-1]).all()


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(pixels_seen, tmp_path, orientation, kind):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    path = tmp_path / "a.png"
    path.write_bytes(encoded(kind, exif=exif, lossless=True))
    expected = upright(path)
    assert expected.size == ((30, 40) if 5 <= orientation <= 8 else (40, 30))
    assert (pixels_seen(path, expected.size) == expected).all()


def resized_by_pillow(image, size, mode):
    if mode == "stretch":
        return image.resize(size, BILINEAR)
    if mode == "crop":
        width = max(size[0], image.width * size[1] // image.height)
        height = max(size[1], image.height * size[0] // image.width)
        left, top = round((width - size[0]) / 2), round((height - size[1]) / 2)
        scaled = image.resize((width, height), BILINEAR)
        return scaled.crop((left, top, left + size[0], top + size[1]))
    inside = ImageOps.contain(image, size, BILINEAR)
    corner = ((size[0] - inside.width) // 2, (size[1] - inside.height) // 2)
    canvas = Image.new("RGB", size)
    canvas.paste(inside, corner if mode == "letterbox" else (0, 0))
    return canvas


@pytest.mark.parametrize("mode", ["stretch", "crop", "fit", "letterbox"])
@pytest.mark.parametrize("source", [(1, 1), (5, 3), (32, 90), (333, 24), (20, 300), (641, 479)])
def test_resize_modes(pixels_seen, tmp_path, mode, source):
    path = save_image(tmp_path / "a.png", random_pixels(*source))
    expected = resized_by_pillow(upright(path), (32, 24), mode)
    assert (pixels_seen(path, (32, 24), "--resize", mode) == expected).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("PNG", {}),
        ("BMP", {}),
        ("GIF", {}),
        ("WebP", {}),
    ],
)
def test_a_truncated_image_is_refused(classify, tmp_path, kind, options):
    data, path = encoded(kind, **options), tmp_path / "cut"
    for length in (12 if kind == "WebP" else 5, 20, 60, len(data) // 2, len(data) - 20):
        path.write_bytes(data[:length])
        assert_refused(classify(path), path, f"{kind} is truncated")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "GIF", "WEBP"])
def test_damaged_images_never_crash(classify, tmp_path, kind):
    random, folder = np.random.default_rng(1), tmp_path / "damaged"
    folder.mkdir()
    for number in range(200):
        data = np.frombuffer(encoded(kind), np.uint8).copy()
        data[random.integers(2, 60 if kind == "BMP" else 700, 2)] = random.integers(0, 256, 2)
        data.tofile(folder / f"{number}.{kind}")
    result = classify(folder, "--json")
    assert result.returncode in (1, 2)
    assert len(result.stdout.splitlines()) + result.stderr.count("sanderling: error: ") == 200


def test_other_files_are_refused(classify, tmp_path):
    path = tmp_path / "photo.jpg"
    assert_refused(classify(path), path, "No such file")
    for data, reason in [
        (b"", "it is empty"),
        (b"<html>Not found</html>", "not a JPEG, PNG, WebP, BMP or GIF"),
        (encoded("TIFF"), "TIFF format"),
    ]:
        path.write_bytes(data)
        assert_refused(classify(path), path, reason)


def test_the_pixel_limit_is_checked_before_decoding(classify, tmp_path):
    jpeg, bmp = bytearray(encoded("JPEG")), bytearray(encoded("BMP"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 20000)
    struct.pack_into("<ii", bmp, 18, 20000, 20000)
    gif = b"GIF89a" + struct.pack("<HH", 20000, 20000) + encoded("GIF")[10:]
    for data in (jpeg, bmp, gif, png_file(20000, 20000, b"")):
        (tmp_path / "huge").write_bytes(data)
        assert_refused(classify(tmp_path / "huge"), "20000x20000", 2**28)


def test_a_folder_is_read_in_order_past_a_bad_image(classify, tmp_path):
    folder = tmp_path / "photos"
    (folder / "b").mkdir(parents=True)
    assert_refused(classify(folder), folder, "no images")
    for name in ("c.PNG", "b/inner.png", "a.png", ".hidden.png", "notes.txt"):
        (folder / name).write_bytes(encoded("PNG"))
    (folder / "b/broken.jpg").write_bytes(b"")
    result = classify(folder, DEMO / "cat.png", "--json")
    assert result.returncode == 1
    assert "broken.jpg': it is empty" in result.stderr
    expected = [folder / "a.png", folder / "b/inner.png", folder / "c.PNG", DEMO / "cat.png"]
    assert [json.loads(line)["image"] for line in result.stdout.splitlines()] == [
        *map(str, expected)
    ]
