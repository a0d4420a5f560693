#include "passes/processing/pixel_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "graph/elements.h"

namespace sanderling::passes {
namespace {

using ops::kLevels;

/// A value for each channel and level.
using LevelTable = std::vector<double>;

std::string comma_list(const std::vector<float>& values) {
  return fmt::format("{:.6g}", fmt::join(values, ","));
}

/// (pixel - mean) / std. Each has one value, or red, green and blue.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> std;
  std::string_view mean_source = kGuessed;
  std::string_view std_source = kGuessed;

  std::string text() const {
    return fmt::format("mean {} and std {}", comma_list(mean), comma_list(std));
  }

  LevelTable apply(const ImageInput& input) const {
    LevelTable table;
    for (int channel = 0; channel < input.channels; ++channel) {
      const std::size_t colour = input.is_bgr ? 2 - channel : channel;
      for (int level = 0; level < kLevels; ++level) {
        table.push_back((static_cast<float>(level) - mean[colour % mean.size()]) /
                        std[colour % std.size()]);
      }
    }
    return table;
  }
};

/// One of mean and std, or else `neutral`.
std::vector<float> stated_values(std::string_view name, const SettingLayer& layer,
                                 std::vector<float> values, float neutral,
                                 const ImageInput& input) {
  if (values.empty()) return {neutral};
  if (std::ranges::count(values, values[0]) == ops::kColours && values.size() == ops::kColours)
    values.resize(1);
  if (values.size() != 1 && std::ssize(values) != input.channels) {
    fail(ErrorCode::kInvalidArgument, "{} ({}) has {} values, but {}", name, layer.source,
         values.size(),
         input.channels == 1 ? "a grey model takes one"
                             : "must have one, or three: red, green and blue");
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail(ErrorCode::kInvalidArgument, "{} is {}, but must be finite", name, comma_list(values));
  if (input.is_bgr && layer.source == kFromMetadata) std::ranges::reverse(values);
  return values;
}

Normalization stated_normalization(const ImageInput& input, Settings& settings) {
  const SettingLayer& mean = settings.find(&Preprocess::mean);
  const SettingLayer& std = settings.find(&Preprocess::std);
  Normalization stated = {stated_values("mean", mean, mean.values.mean, 0, input),
                          stated_values("std", std, std.values.std, 1, input), mean.source,
                          std.source};
  if (std::ranges::count(stated.std, 0.0F) > 0)
    fail(ErrorCode::kInvalidArgument, "std must not be zero, since pixels are divided by it");
  if ((mean.source == kGiven) != (std.source == kGiven)) {
    settings.notice(fmt::format("only {} was given; using {}",
                                mean.source == kGiven ? "mean" : "std", stated.text()));
  }
  if (std::ranges::max(stated.mean) <= 1 && std::abs(std::ranges::max(stated.std)) < 1) {
    settings.notice(
        fmt::format("{} look meant for pixels of 0 to 1, but pixels are 0 to 255; "
                    "if so, multiply both by 255",
                    stated.text()));
  }
  return stated;
}

/// The habits of the frameworks that write each layout: torchvision, and Keras.
Normalization usual_normalization(const ImageInput& input) {
  if (input.channels == 1) return {{0}, {255}};
  if (!input.channels_first) return {{127.5F}, {127.5F}};
  return {kTorchvisionMean, kTorchvisionStd};
}

/// A table in the integers of the model's input.
struct RoundedTable {
  RoundedTable(const LevelTable& table, IntegerRange range, float scale = 1,
               double zero_point = 0) {
    for (const double real : table) {
      const double stored = std::nearbyint(static_cast<float>(real) / scale) + zero_point;
      values.push_back(std::clamp(stored, static_cast<double>(range.lowest),
                                  static_cast<double>(range.highest)));
      if (values.back() != stored) clipped += 1 / static_cast<double>(table.size());
    }
  }

  /// A wrong scale, or clipping, can leave too few distinct values to show a picture.
  bool keeps_the_picture() const {
    return std::set(values.begin(), values.begin() + kLevels).size() >= kLevels / 8;
  }

  LevelTable values;
  double clipped = 0;  ///< The share of entries that were out of range.
};

class TableMaker {
 public:
  TableMaker(const ImageInput& input, Settings& settings)
      : input_(input),
        dtype_(input.info.dtype),
        quantization_(input.info.quantization.value_or(Quantization{{1}, {0}})),
        settings_(settings) {}

  LevelTable make() {
    const std::string_view source =
        std::min(&settings_.find(&Preprocess::mean), &settings_.find(&Preprocess::std))->source;
    if (source == kDefault) return guess();
    const Normalization stated = stated_normalization(input_, settings_);
    std::optional<LevelTable> table = to_elements(stated);
    if (table) return std::move(*table);
    // Metadata copied from a float model can sit on one that normalises its own bytes.
    if (source == kFromMetadata) return guess();
    fail_as_unsuitable(stated);
  }

 private:
  /// Empty if the normalisation cannot be meant for this input.
  std::optional<LevelTable> to_elements(const Normalization& normalization) {
    // Calibration often cuts a little off each end of the range.
    constexpr double kHarmlessClipping = 0.1;
    const LevelTable real = normalization.apply(input_);
    if (is_float(dtype_)) return adopt(normalization, real);
    const IntegerRange range = integer_range(dtype_);
    const RoundedTable quantized(real, range, quantization_.scales[0],
                                 quantization_.zero_points[0]);
    const bool saturates = quantized.clipped > kHarmlessClipping;
    if (const RoundedTable stored(real, range);
        saturates && stored.clipped == 0 && stored.keeps_the_picture()) {
      settings_.notice(
          fmt::format("{} would saturate the quantised input, so they are taken to "
                      "give its stored integers",
                      normalization.text()));
      return adopt(normalization, stored.values);
    }
    if (!quantized.keeps_the_picture()) return std::nullopt;
    if (saturates) {
      settings_.notice(
          fmt::format("with {}, {:.0f}% of pixel values are outside the input's "
                      "range, and are clipped",
                      normalization.text(), 100 * quantized.clipped));
    }
    return adopt(normalization, quantized.values, input_.info.quantization.has_value());
  }

  LevelTable adopt(const Normalization& normalization, LevelTable table,
                   bool is_quantized = false) {
    settings_.record("mean", comma_list(normalization.mean), normalization.mean_source);
    settings_.record("std", comma_list(normalization.std), normalization.std_source);
    if (is_quantized) {
      settings_.record("quantisation",
                       fmt::format("scale {}, zero point {}", quantization_.scales[0],
                                   quantization_.zero_points[0]),
                       kFromModel);
    }
    settings_.record("input values",
                     fmt::format("{} from {:.4g} to {:.4g}", to_string(dtype_),
                                 std::ranges::min(table), std::ranges::max(table)),
                     normalization.mean_source);
    return table;
  }

  LevelTable guess() {
    const char* order = input_.is_bgr ? ", in BGR order" : ", in RGB order";
    const auto announce = [&](std::string_view guessed) {
      settings_.notice(
          fmt::format("the model states no usable normalisation; guessed {}{}. If the "
                      "classes look wrong, give a preset, or mean and std",
                      guessed, input_.channels == 1 ? "" : order));
    };
    // An 8-bit input's range was calibrated to span the pixels, whatever they were normalised to.
    if (is_8_bit(dtype_) || (!is_float(dtype_) && !input_.info.quantization)) {
      const bool is_signed = dtype_ == DType::kInt8;
      announce(is_signed ? "that it takes each pixel minus 128"
                         : "that it takes pixels as they are");
      const Normalization bytes = {{is_signed ? 128.0F : 0.0F}, {1}};
      return adopt(bytes, bytes.apply(input_));
    }
    const Normalization usual = usual_normalization(input_);
    announce(usual.text());
    std::optional<LevelTable> table = to_elements(usual);
    if (!table) fail_as_unsuitable(usual);
    return std::move(*table);
  }

  [[noreturn]] void fail_as_unsuitable(const Normalization& normalization) const {
    const IntegerRange range = integer_range(dtype_);
    const auto real = [&](std::int64_t stored) {
      return quantization_.scales[0] * static_cast<double>(stored - quantization_.zero_points[0]);
    };
    const LevelTable table = normalization.apply(input_);
    fail(ErrorCode::kInvalidArgument,
         "{} give values from {:.4g} to {:.4g}, which do not suit the {} input: it holds {:.4g} to "
         "{:.4g} in steps of {:.4g}",
         normalization.text(), std::ranges::min(table), std::ranges::max(table), to_string(dtype_),
         real(range.lowest), real(range.highest), quantization_.scales[0]);
  }

  const ImageInput& input_;
  DType dtype_;
  Quantization quantization_;
  Settings& settings_;
};

}  // namespace

Tensor make_pixel_table(const ImageInput& input, Settings& settings) {
  const LevelTable elements = TableMaker(input, settings).make();
  Tensor table(input.info.dtype, {input.channels, kLevels});
  Writer writer(table);
  for (std::int64_t i = 0; i < writer.size(); ++i) writer.set_real(i, elements[i]);
  return table;
}

}  // namespace sanderling::passes
