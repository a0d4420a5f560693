#include "image.h"

#include <nanobind/stl/array.h>

#include "bindings.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

nb::object to_pixels(Image image) {
  const auto owner = std::make_shared<const Image>(std::move(image));
  return to_array(Tensor(TensorView(owner->pixels, {owner->height, owner->width, 3}), owner));
}

nb::object convert(nb::handle image) {
  const BorrowedImage borrowed(image);
  return to_pixels(without_gil([&] { return to_rgb(borrowed.view()); }));
}

nb::object decode(nb::handle file) {
  if (holds_bytes(file)) {
    const BorrowedBytes borrowed(file, "the image");
    return to_pixels(without_gil([&] { return load_image(borrowed.bytes()); }));
  }
  const auto path = argument<std::filesystem::path>(file, "the image", "a path or a file's bytes");
  return to_pixels(without_gil([&] { return load_image(path); }));
}

}  // namespace

BorrowedImage::BorrowedImage(nb::handle image) {
  const auto whole = [&](const char* name) {
    return argument<int>(image.attr(name), name, "a whole number");
  };
  const auto bytes = [&](const char* name) {
    return argument<std::size_t>(image.attr(name), name, "a number of bytes");
  };
  view_ = {.pixels = borrow(image, "pixels"),
           .width = whole("width"),
           .height = whole("height"),
           .stride = bytes("stride"),
           .format = static_cast<PixelFormat>(
               choice(image.attr("format"), "format",
                      {"rgb", "bgr", "rgba", "bgra", "grey", "nv12", "nv21", "i420", "yuyv"})),
           .rotation = whole("rotation"),
           .yuv = static_cast<YuvEncoding>(
               choice(image.attr("yuv"), "yuv", {"bt601", "bt601_full", "bt709", "bt709_full"})),
           .chroma = borrow(image, "chroma"),
           .second_chroma = borrow(image, "second_chroma"),
           .chroma_stride = bytes("chroma_stride")};
  if (const auto crop = argument<std::optional<std::array<int, 4>>>(
          image.attr("crop"), "crop", "(x, y, width, height) or None"))
    view_.crop = {(*crop)[0], (*crop)[1], (*crop)[2], (*crop)[3]};
}

std::span<const std::uint8_t> BorrowedImage::borrow(nb::handle image, const char* name) {
  const nb::object plane = image.attr(name);
  if (plane.is_none()) return {};
  const std::span<const std::byte> bytes = planes_.emplace_back(plane, name).bytes();
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

void bind_image(nb::module_& module) {
  module.def("to_rgb", convert);
  module.def("load_image", decode, nb::arg().none());
}

}  // namespace sanderling::python
