#include "vision/pixel_table.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "vision/elements.h"

namespace sanderling::vision {
namespace {

/// A value for each channel and level.
using Table = std::vector<double>;

/// (pixel - mean) / std. Each has one value, or one for each channel in the model's order.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> std;

  std::string text() const {
    return fmt::format("mean {} and std {}", fmt::join(mean, ","), fmt::join(std, ","));
  }

  Table apply(int channels) const {
    Table table;
    for (int channel = 0; channel < channels; ++channel) {
      for (std::size_t level = 0; level < kLevels; ++level) {
        const auto pixel = static_cast<float>(level);
        table.push_back((pixel - mean[channel % mean.size()]) / std[channel % std.size()]);
      }
    }
    return table;
  }
};

void check_values(std::string_view name, const std::vector<float>& values, int channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    fail(ErrorCode::kInvalidArgument, "{} has {} values, but {}", name, values.size(),
         channels == 1 ? "a grey model takes one" : "must have one, or three: red, green and blue");
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(ErrorCode::kInvalidArgument, "{} is {}, but must be finite", name, fmt::join(values, ","));
  }
}

/// One of mean and std: the caller's, else the model's, else `neutral`.
std::vector<float> stated_values(std::string_view name, std::vector<float> given,
                                 const std::vector<float>& in_model, float neutral,
                                 const ImageInput& input) {
  if (given.empty()) {
    if (in_model.empty()) return {neutral};
    check_values(fmt::format("the {} in the model's metadata", name), in_model, input.channels);
    return in_model;
  }
  check_values(name, given, input.channels);
  if (input.is_bgr) std::ranges::reverse(given);
  return given;
}

Normalization stated_normalization(const ImageInput& input, const Metadata& metadata,
                                   const ClassifierOptions& options, Notices& notices) {
  Normalization stated = {stated_values("mean", options.mean, metadata.mean, 0, input),
                          stated_values("std", options.std, metadata.std, 1, input)};
  if (std::ranges::count(stated.std, 0.0F) > 0) {
    fail(ErrorCode::kInvalidArgument, "std must not be zero, since pixels are divided by it");
  }
  if (options.mean.empty() != options.std.empty()) {
    notices.push_back(fmt::format("only {} was given; using {}",
                                  options.mean.empty() ? "std" : "mean", stated.text()));
  }
  if (std::ranges::max(stated.mean) <= 1 && std::abs(std::ranges::max(stated.std)) < 1) {
    notices.push_back(
        fmt::format("{} look meant for pixels of 0 to 1, but pixels are 0 to 255; "
                    "if so, multiply both by 255",
                    stated.text()));
  }
  return stated;
}

/// A table in the integers of the model's input.
struct Rounded {
  Table values;
  double clipped = 0;  ///< The share of entries that were out of range.

  /// A wrong scale, or clipping, can leave too few distinct values to show a picture.
  bool keeps_the_picture() const {
    return std::set(values.begin(), values.begin() + kLevels).size() >= kLevels / 8;
  }
};

Rounded round_into(IntegerRange range, const Table& table, float scale = 1, double zero_point = 0) {
  Rounded rounded;
  for (const double real : table) {
    const double stored = std::nearbyint(static_cast<float>(real) / scale) + zero_point;
    rounded.values.push_back(std::fmin(std::fmax(stored, range.lowest), range.highest));
    if (rounded.values.back() != stored) rounded.clipped += 1 / static_cast<double>(table.size());
  }
  return rounded;
}

/// Empty if the normalisation cannot be meant for this input.
std::optional<Table> to_elements(const Normalization& normalization, const ImageInput& input,
                                 Notices& notices) {
  // Calibration often cuts a little off each end of the range.
  constexpr double kHarmlessClipping = 0.1;
  Table real = normalization.apply(input.channels);
  const std::optional<IntegerRange> range = integer_range(input.info.dtype);
  if (!range) return real;
  const Quantization quantization = input.info.quantization.value_or(Quantization{{1}, {0}});
  const Rounded quantized =
      round_into(*range, real, quantization.scales[0], quantization.zero_points[0]);
  const bool saturates = quantized.clipped > kHarmlessClipping;
  if (const Rounded stored = round_into(*range, real);
      saturates && stored.clipped == 0 && stored.keeps_the_picture()) {
    notices.push_back(
        fmt::format("{} would saturate the quantised input, so they are taken to give "
                    "its stored integers",
                    normalization.text()));
    return stored.values;
  }
  if (!quantized.keeps_the_picture()) return std::nullopt;
  if (saturates) {
    notices.push_back(
        fmt::format("with {}, {:.0f}% of pixel values are outside the input's range, "
                    "and are clipped",
                    normalization.text(), 100 * quantized.clipped));
  }
  return quantized.values;
}

[[noreturn]] void fail_unsuitable(const Normalization& normalization, const ImageInput& input) {
  const IntegerRange range = integer_range(input.info.dtype).value_or(IntegerRange());
  const Quantization quantization = input.info.quantization.value_or(Quantization{{1}, {0}});
  const auto real = [&](double stored) {
    return quantization.scales[0] * (stored - quantization.zero_points[0]);
  };
  const Table table = normalization.apply(input.channels);
  fail(ErrorCode::kInvalidArgument,
       "{} give values from {:.4g} to {:.4g}, which do not suit the {} input: it holds {:.4g} to "
       "{:.4g} in steps of {:.4g}",
       normalization.text(), std::ranges::min(table), std::ranges::max(table),
       to_string(input.info.dtype), real(range.lowest), real(range.highest),
       quantization.scales[0]);
}

Table required_elements(const Normalization& normalization, const ImageInput& input,
                        Notices& notices) {
  std::optional<Table> table = to_elements(normalization, input, notices);
  if (!table) fail_unsuitable(normalization, input);
  return std::move(*table);
}

/// The habits of the frameworks that write each layout: torchvision, and Keras.
Normalization usual_normalization(const ImageInput& input) {
  if (input.channels == 1) return {{0}, {255}};
  if (!input.channels_first) return {{127.5F}, {127.5F}};
  return {{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}};
}

Table guess_elements(const ImageInput& input, Notices& notices) {
  const DType dtype = input.info.dtype;
  const auto announce = [&](std::string_view guess) {
    notices.push_back(
        fmt::format("the model states no usable normalisation; guessed {}. If the "
                    "classes look wrong, give mean and std",
                    guess));
  };
  // An 8-bit input's range was calibrated to span the pixels, whatever they were normalised to.
  if (element_size(dtype) == 1 || (!is_float(dtype) && !input.info.quantization)) {
    const bool is_signed = dtype == DType::kInt8;
    announce(is_signed ? "that it takes each pixel minus 128" : "that it takes pixels as they are");
    return Normalization{{is_signed ? 128.0F : 0.0F}, {1}}.apply(input.channels);
  }
  Normalization usual = usual_normalization(input);
  announce(usual.text());
  if (input.is_bgr) {
    std::ranges::reverse(usual.mean);
    std::ranges::reverse(usual.std);
  }
  return required_elements(usual, input, notices);
}

Table choose_elements(const ImageInput& input, const Metadata& metadata,
                      const ClassifierOptions& options, Notices& notices) {
  const bool is_given = !options.mean.empty() || !options.std.empty();
  if (!is_given && metadata.mean.empty() && metadata.std.empty()) {
    return guess_elements(input, notices);
  }
  const Normalization stated = stated_normalization(input, metadata, options, notices);
  if (is_given) return required_elements(stated, input, notices);
  // Metadata copied from a float model can sit on one that normalises its own bytes.
  std::optional<Table> table = to_elements(stated, input, notices);
  return table ? std::move(*table) : guess_elements(input, notices);
}

}  // namespace

Tensor make_pixel_table(const ImageInput& input, const Metadata& metadata,
                        const ClassifierOptions& options, Notices& notices) {
  const Table elements = choose_elements(input, metadata, options, notices);
  Tensor table(input.info.dtype, {input.channels, kLevels});
  for (std::size_t i = 0; i < elements.size(); ++i) write_element(table, i, elements[i]);
  return table;
}

}  // namespace sanderling::vision
