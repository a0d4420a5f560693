#include "passes/processing/image_input.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/tensor.h"
#include "base/text.h"

namespace sanderling::passes {
namespace {

using ops::ResizeImage;

constexpr std::int64_t kLongestSide = 1 << 14;

bool is_channel_count(std::int64_t size) { return size == 1 || size == 3; }

/// [batch, height, width], where the batch is dynamic.
bool is_grey_batch(const Shape& shape) {
  return shape.size() == 3 && shape[0] == -1 && shape[2] > 3;
}

/// `first` and `last` are the sizes of the two axes that could hold the channels.
bool has_channels_first(const TensorInfo& info, std::int64_t first, std::int64_t last,
                        Settings& settings) {
  const SettingLayer& layer = settings.find(&Preprocess::layout);
  const std::string stated = value_for(info.name, layer.values.layout);
  bool is_first = is_channel_count(first);
  std::string_view source = kFromModel;
  if (layer.source == kGiven || is_one_of(stated, {"NCHW", "CHW", "NHWC", "HWC"})) {
    const std::string& word = stated.empty() ? layer.values.layout : stated;
    is_first = choose("layout", word, {"NCHW", "NHWC", "CHW", "HWC"}) % 2 == 0;
    source = layer.source;
  } else if (is_first == is_channel_count(last)) {
    settings.notice("the input's shape suits both layouts; guessed NCHW");
    is_first = true;
    source = kGuessed;
  }
  settings.record("layout", is_first ? "NCHW" : "NHWC", source);
  return is_first;
}

/// The model's own size along an axis, or else the one that is set, or else its example's.
std::int64_t choose_side(std::string_view name, std::optional<int> Preprocess::* setting,
                         const TensorInfo& info, std::size_t axis, Settings& settings) {
  const SettingLayer& layer = settings.find(setting);
  const std::optional<int> stated = layer.values.*setting;
  const std::int64_t fixed = info.shape[axis];
  if (fixed >= 0 && stated && *stated != fixed && layer.source != kFromMetadata) {
    fail(ErrorCode::kInvalidArgument, "the {} is {} ({}), but input '{}' has a {} of {}", name,
         *stated, layer.source, info.name, name, fixed);
  }
  const std::int64_t side = fixed >= 0 ? fixed : stated.value_or(info.example_shape.at(axis));
  if (side < 1 || side > kLongestSide)
    fail(ErrorCode::kInvalidArgument, "the {} is {}, but must be from 1 to {}", name, side,
         kLongestSide);
  const std::string_view source = stated ? layer.source : kGuessed;
  settings.record(name, std::to_string(side), fixed >= 0 ? kFromModel : source);
  return side;
}

/// Sets the mode and the frame. A fraction goes with the mode of its own source, or a weaker one.
void choose_framing(ResizeImage& resize, Settings& settings) {
  const SettingLayer& mode = settings.find(&Preprocess::resize);
  const SettingLayer& crop = settings.find(&Preprocess::crop_fraction);
  const bool has_fraction = crop.values.crop_fraction && &crop <= &mode;
  const double fraction = has_fraction ? crop.values.crop_fraction.value_or(1) : 1;
  if (!(fraction >= 0.1 && fraction <= 1))
    fail(ErrorCode::kInvalidArgument, "the crop fraction is {}, but must be from 0.1 to 1",
         fraction);
  if (has_fraction && mode.values.resize.empty()) {
    resize.mode = ResizeImage::Mode::kCrop;
    settings.record("resize", "crop", crop.source);
  } else {
    resize.mode = static_cast<ResizeImage::Mode>(
        settings.choose("resize", &Preprocess::resize, {"stretch", "crop", "fit", "letterbox"}));
  }
  if (has_fraction) settings.record("crop fraction", fmt::format("{:.4g}", fraction), crop.source);
  for (const int axis : {0, 1}) {
    // The margin undoes the rounding of a fraction that was a ratio of sizes.
    resize.frame[axis] =
        static_cast<std::int64_t>(static_cast<double>(resize.size[axis]) / fraction + 1e-9);
  }
  resize.floors_offset = mode.floors_crop_offset;
}

void choose_padding(ResizeImage& resize, Settings& settings) {
  const SettingLayer& layer = settings.find(&Preprocess::pad_value);
  if (resize.mode != ResizeImage::Mode::kFit && resize.mode != ResizeImage::Mode::kLetterbox) {
    if (layer.source == kGiven)
      settings.notice("the pad value has no effect, since only fit and letterbox leave a margin");
    return;
  }
  const int level = layer.values.pad_value.value_or(0);
  if (level < 0 || level >= ops::kLevels)
    fail(ErrorCode::kInvalidArgument, "the pad value is {}, but must be from 0 to 255", level);
  resize.pad_value = static_cast<std::uint8_t>(level);
  settings.record("pad value", std::to_string(level), layer.source);
}

ResizeImage choose_resize(const TensorInfo& info, std::size_t height_axis, Settings& settings) {
  const std::int64_t width =
      choose_side("width", &Preprocess::width, info, height_axis + 1, settings);
  const std::int64_t height =
      choose_side("height", &Preprocess::height, info, height_axis, settings);
  if ((info.shape[height_axis] < 0 && !settings.find(&Preprocess::height).values.height) ||
      (info.shape[height_axis + 1] < 0 && !settings.find(&Preprocess::width).values.width)) {
    settings.notice(fmt::format("the model takes images of any size; using {}x{}", width, height));
  }
  ResizeImage resize = {.size = {height, width}};
  choose_framing(resize, settings);
  choose_padding(resize, settings);
  const int interpolation = settings.choose("interpolation", &Preprocess::interpolation,
                                            {"bilinear", "nearest", "bicubic"});
  resize.interpolation =
      std::array{ResizeImage::Interpolation::kBilinear, ResizeImage::Interpolation::kNearest,
                 ResizeImage::Interpolation::kBicubic}[interpolation];
  resize.like = static_cast<ResizeImage::Library>(
      settings.choose("resize like", &Preprocess::resize_like, {"pillow", "opencv"}));
  return resize;
}

/// Metadata that gives a normalisation looks complete, and Model API would take it for BGR.
bool choose_is_bgr(Settings& settings) {
  const bool is_described = settings.find(&Preprocess::mean).source == kFromMetadata ||
                            settings.find(&Preprocess::std).source == kFromMetadata;
  if (!is_described || settings.find(&Preprocess::channel_order).source != kDefault)
    return settings.choose("channel order", &Preprocess::channel_order, {"RGB", "BGR"}) == 1;
  settings.notice("the model's metadata states no channel order; guessed RGB");
  settings.record("channel order", "RGB", kGuessed);
  return false;
}

/// By its shape alone, a spectrogram or a sequence is a grey image. So is a line of text.
void notice_a_strip(const TensorInfo& info, const ResizeImage& resize, Settings& settings) {
  if (std::ranges::max(resize.size) < 4 * std::ranges::min(resize.size)) return;
  settings.notice(fmt::format(
      "input '{}' has shape {}, and is taken for a grey strip of {}x{} pixels; if the model is for "
      "sound or text, its classes mean nothing here",
      info.name, to_string(info.shape), resize.size[1], resize.size[0]));
}

[[noreturn]] void refuse_input(const TensorInfo& info, std::string_view layout) {
  fail(ErrorCode::kUnsupported, "input '{}' is {}{}, which is not grey or RGB images{}", info.name,
       to_string(info.dtype), to_string(info.shape), layout);
}

}  // namespace

bool may_be_image(const TensorInfo& info) {
  const Shape& shape = info.shape;
  if (info.quantization && info.quantization->scales.size() != 1) return false;
  if (!(is_float(info.dtype) && element_size(info.dtype) > 1) &&
      !(is_integer(info.dtype) && integer_range(info.dtype).highest >= 127))
    return false;
  if ((shape.size() != 3 && shape.size() != 4) || std::ranges::count(shape, 0) > 0) return false;
  if (std::ranges::max(shape) > kLongestSide) return false;
  const std::int64_t first = shape[shape.size() - 3];
  return is_channel_count(first) || is_channel_count(shape.back()) || first == -1 ||
         shape.back() == -1;
}

ImageInput describe_image_input(const TensorInfo& info, Settings& settings) {
  if (!may_be_image(info)) refuse_input(info, "");
  const Shape& shape = info.shape;
  ImageInput input{info, shape.size() == 4 || is_grey_batch(shape), !is_grey_batch(shape)};
  const std::size_t first = shape.size() - 3;
  input.channels_first =
      !input.has_channel_axis || has_channels_first(info, shape[first], shape.back(), settings);
  const std::int64_t channels =
      input.has_channel_axis ? shape[input.channels_first ? first : first + 2] : 1;
  if (channels != -1 && !is_channel_count(channels))
    refuse_input(info, input.channels_first ? " as NCHW" : " as NHWC");
  input.channels = channels == 1 ? 1 : 3;
  input.resize = choose_resize(info, input.channels_first ? first + 1 : first, settings);
  if (input.channels == 1) {
    settings.record("channel order", "grey", kFromModel);
    notice_a_strip(info, input.resize, settings);
  } else {
    input.is_bgr = choose_is_bgr(settings);
  }
  return input;
}

}  // namespace sanderling::passes
