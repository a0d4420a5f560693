#include "vision/image_input.h"

#include <cstring>

#include "vision/elements.h"
#include "vision/pixel_table.h"
#include "vision/pixels.h"
#include "vision/text.h"

namespace sanderling::vision {
namespace {

bool is_channel_count(std::int64_t size) { return size == 1 || size == 3; }

bool can_hold_pixels(const TensorInfo& info) {
  if (info.quantization && info.quantization->scales.size() != 1) return false;
  if (!is_float(info.dtype) && !integer_range(info.dtype)) return false;
  return info.shape.size() == 3 || (info.shape.size() == 4 && std::abs(info.shape[0]) == 1);
}

/// `first` and `last` are the sizes of the two axes that could hold the channels.
bool has_channels_first(std::int64_t first, std::int64_t last, const Metadata& metadata,
                        const ClassifierOptions& options, Notices& notices) {
  if (!options.layout.empty()) return choose("layout", options.layout, {"NCHW", "NHWC"}) == 0;
  if (is_one_of(metadata.layout, {"NCHW", "CHW"})) return true;
  if (is_one_of(metadata.layout, {"NHWC", "HWC"})) return false;
  if (is_channel_count(first) && is_channel_count(last)) {
    notices.emplace_back("the input's shape suits both layouts; guessed NCHW");
  }
  return is_channel_count(first);
}

/// The option if it is given, else what the model says, else the first choice.
int choose_setting(std::string_view name, const std::string& option, const std::string& stated,
                   std::initializer_list<std::string_view> choices) {
  const std::string& value = option.empty() ? stated : option;
  return value.empty() ? 0 : choose(name, value, choices);
}

/// ITU-R 601 luma, in the fixed point that Pillow uses.
std::uint8_t to_grey(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16);
}

template <std::size_t kElementBytes>
void fill_row(const ImageInput& input, const std::uint8_t* row, std::size_t y,
              const std::byte* table, std::byte* elements) {
  const std::size_t pixel_step = input.channels_first ? 1 : input.channels;
  const std::size_t channel_step =
      input.channels_first ? static_cast<std::size_t>(input.width) * input.height : 1;
  for (int channel = 0; channel < input.channels; ++channel) {
    const int colour = input.is_bgr ? 2 - channel : channel;
    for (int x = 0; x < input.width; ++x) {
      const std::uint8_t* pixel = row + x * kPixelBytes;
      const std::size_t level = input.channels == 1 ? to_grey(pixel) : pixel[colour];
      const std::size_t index = (y * input.width + x) * pixel_step + channel * channel_step;
      std::memcpy(elements + index * kElementBytes,
                  table + (channel * kLevels + level) * kElementBytes, kElementBytes);
    }
  }
}

auto choose_fill_row(DType dtype) {
  switch (element_size(dtype)) {
    case 1: return fill_row<1>;
    case 2: return fill_row<2>;
    case 4: return fill_row<4>;
    default: return fill_row<8>;
  }
}

}  // namespace

std::optional<ImageInput> find_image_input(const TensorInfo& info, const Metadata& metadata,
                                           const ClassifierOptions& options, Notices& notices) {
  if (!can_hold_pixels(info)) return std::nullopt;
  ImageInput input{info, info.example_shape};
  Shape declared = info.shape;
  // [N, H, W] is a batch of grey images, and one of those is [1, H, W].
  const bool is_grey_batch = declared.size() == 3 && declared[0] == -1 && declared[2] > 3;
  if (is_grey_batch || declared.size() == 4) declared[0] = input.shape[0] = 1;

  const std::size_t first = declared.size() - 3;
  input.channels_first =
      has_channels_first(declared[first], declared.back(), metadata, options, notices);
  const std::size_t channel_axis = input.channels_first ? first : first + 2;
  const std::size_t height_axis = input.channels_first ? first + 1 : first;
  const bool is_layout_stated = !options.layout.empty() || !metadata.layout.empty();
  if (declared[channel_axis] == -1 && is_layout_stated) input.shape[channel_axis] = 3;
  const std::int64_t height = input.shape[height_axis];
  const std::int64_t width = input.shape[height_axis + 1];
  if (!is_channel_count(input.shape[channel_axis]) || width < 1 || height < 1) return std::nullopt;
  check_image_size(width, height);
  if (declared[height_axis] == -1 || declared[height_axis + 1] == -1) {
    notices.push_back(
        fmt::format("the model takes images of any size; using {}x{}", width, height));
  }

  input.width = static_cast<int>(width);
  input.height = static_cast<int>(height);
  input.channels = static_cast<int>(input.shape[channel_axis]);
  input.is_bgr = choose_setting("channel order", options.channel_order, metadata.channel_order,
                                {"RGB", "BGR"}) == 1;
  input.resize = static_cast<ResizeMode>(choose_setting(
      "resize mode", options.resize, metadata.resize, {"stretch", "crop", "fit", "letterbox"}));
  return input;
}

void fill_input(const ImageInput& input, const Image& image, const TensorView& table,
                Tensor& tensor, const Deadline& deadline) {
  const auto fill = choose_fill_row(tensor.dtype());
  for (int y = 0; y < input.height; ++y) {
    deadline.check();
    fill(input, row_of(image.view(), y), y, table.bytes().data(), tensor.mutable_bytes().data());
  }
}

}  // namespace sanderling::vision
