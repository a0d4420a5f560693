// The files in which Hugging Face's transformers and timm publish a model's preprocessing.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/mapped_file.h"
#include "passes/processing/settings.h"

namespace sanderling::passes {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestConfig = 16 << 20;

class Config {
 public:
  explicit Config(const Json& object) : object_(object) {}

  bool has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }
  Config operator[](const char* key) const { return Config(object_.at(key)); }

  template <typename T>
  T get(const char* key, T otherwise) const {
    static_assert(!std::is_same_v<T, int>, "JSON's numbers may not fit; read a double");
    try {
      return has(key) ? object_[key].get<T>() : otherwise;
    } catch (const Json::exception&) {
      fail(ErrorCode::kInvalidFile, "'{}' holds the wrong kind of value", key);
    }
  }

  /// Whether the processor's class is of this family. Each has habits that the file does not state.
  bool is_for(std::string_view family) const {
    return get("image_processor_type", get("feature_extractor_type", std::string()))
        .starts_with(family);
  }

  /// One number or a list, in units of `pixel`.
  std::vector<float> levels(const char* key, double pixel) const {
    if (!has(key)) fail(ErrorCode::kInvalidFile, "it has no '{}'", key);
    const std::vector<double> values =
        object_[key].is_array() ? get(key, std::vector<double>()) : std::vector{get(key, 0.0)};
    std::vector<float> scaled;
    scaled.reserve(values.size());
    for (const double value : values) scaled.push_back(static_cast<float>(value / pixel));
    return scaled;
  }

  /// A number, [height, width], or an object with `shortest_edge` or both sides.
  struct Size {
    int height;
    int width;
    bool is_shortest_edge;
  };
  Size size(const char* key) const {
    const auto side = [&](double value) {
      if (value >= 1 && value < 1e6) return static_cast<int>(value);
      fail(ErrorCode::kUnsupported, "'{}' must give a height and a width, or a shortest edge", key);
    };
    if (!has(key) || object_[key].is_number())
      return {side(get(key, 0.0)), side(get(key, 0.0)), true};
    if (object_[key].is_array()) {
      const std::vector<double> sides = get(key, std::vector<double>());
      return {side(sides.size() < 2 ? 0 : sides.end()[-2]),
              side(sides.size() < 2 ? 0 : sides.back()), false};
    }
    const Config sides = (*this)[key];
    const double edge = sides.has("longest_edge") ? 0 : sides.get("shortest_edge", 0.0);
    return {side(sides.get("height", edge)), side(sides.get("width", edge)), !sides.has("height")};
  }

 private:
  const Json& object_;
};

/// By Pillow's numbers.
std::string interpolation_named(double resample) {
  if (resample == 0) return "nearest";
  if (resample == 2) return "bilinear";
  if (resample == 3) return "bicubic";
  fail(ErrorCode::kUnsupported, "'resample' is {}; only 0, 2 and 3 are supported", resample);
}

void read_geometry(const Config& config, Preprocess& values) {
  // From this size up, ConvNeXt's processor stretches instead of cropping.
  constexpr int kSmallestWarped = 384;
  if (!config.get("do_resize", true) || !config.has("size")) return;
  const Config::Size size = config.size("size");
  Config::Size result = size;
  bool keeps_aspect = size.is_shortest_edge;
  if (config.has("crop_pct") && !config.has("crop_size")) {
    keeps_aspect = size.height < kSmallestWarped;
    if (keeps_aspect) values.crop_fraction = config.get("crop_pct", 1.0);
  } else if (config.get("do_center_crop", config.has("crop_size"))) {
    result = config.size("crop_size");
    values.crop_fraction = config.get("crop_pct", static_cast<double>(result.height) / size.height);
    // These take one number for both sides.
    if (config.is_for("DeiT") || config.is_for("Beit")) keeps_aspect = false;
    if (config.is_for("Levit") && keeps_aspect) {
      const int enlarged = size.height * 256 / 224;
      values.crop_fraction = static_cast<double>(result.height) / enlarged;
    }
  } else {
    keeps_aspect = config["size"].has("shortest_edge");
  }
  values.resize = keeps_aspect ? "crop" : "stretch";
  values.height = result.height;
  values.width = result.width;
}

Preprocess transformers_values(const Config& config) {
  const double pixel = config.get("do_rescale", true) ? config.get("rescale_factor", 1.0 / 255) : 1;
  Preprocess values = {.mean = {0}, .std = {static_cast<float>(1 / pixel)}};
  if (config.get("do_normalize", config.has("image_mean"))) {
    values.mean = config.levels("image_mean", pixel);
    values.std = config.levels("image_std", pixel);
  }
  for (const char* key : {"rescale_offset", "include_top", "do_pad", "do_thumbnail"}) {
    if (config.get(key, false)) fail(ErrorCode::kUnsupported, "'{}' is not supported", key);
  }
  if (config.has("resample"))
    values.interpolation = interpolation_named(config.get("resample", 0.0));
  const bool flips = config.get("do_flip_channel_order", config.is_for("MobileViT"));
  values.channel_order = flips ? "BGR" : "RGB";
  read_geometry(config, values);
  return values;
}

Preprocess timm_values(const Config& config) {
  const std::string mode = config.get("crop_mode", std::string("center"));
  if (mode != "center" && mode != "squash")
    fail(ErrorCode::kUnsupported, "'crop_mode' is '{}'; only center and squash are supported",
         mode);
  return {.mean = config.levels("mean", 1.0 / 255),
          .std = config.levels("std", 1.0 / 255),
          .resize = mode == "center" ? "crop" : "stretch",
          .crop_fraction = config.get("crop_pct", 0.875),
          .interpolation = config.get("interpolation", std::string()),
          .width = config.size("input_size").width,
          .height = config.size("input_size").height,
          .channel_order = "RGB"};
}

SettingLayer parse_config(std::span<const std::byte> bytes) {
  if (bytes.size() > kLargestConfig)
    fail(ErrorCode::kLimitExceeded, "it is larger than the limit of 16 MiB");
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  Json document;
  try {
    document = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail(ErrorCode::kInvalidFile, "it is not JSON in UTF-8 ({:.200})",
         reason.substr(reason.find(' ') + 1));
  }
  const Config config(document);
  constexpr std::string_view kSource = "config file";
  if (config.has("pretrained_cfg")) return {kSource, timm_values(config["pretrained_cfg"])};
  if (!config.has("image_mean") && !config.has("do_resize") && !config.has("size")) {
    fail(ErrorCode::kInvalidFile,
         "it describes no preprocessing; give a preprocessor_config.json, or timm's config.json");
  }
  return {kSource, transformers_values(config), /*floors_crop_offset=*/true};
}

}  // namespace

SettingLayer read_config_file(const std::filesystem::path& path) {
  return with_context([&] { return parse_config(MappedFile(path).bytes()); },
                      [&] { return fmt::format("cannot use '{}'", path.string()); });
}

}  // namespace sanderling::passes
