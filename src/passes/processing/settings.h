/// Where each setting of a Preprocess comes from.
#pragma once

#include <sanderling/model_info.h>
#include <sanderling/processing.h>

#include <string>
#include <string_view>
#include <vector>

namespace sanderling::passes {

inline constexpr std::string_view kGiven = "given";
inline constexpr std::string_view kFromMetadata = "metadata";
inline constexpr std::string_view kFromModel = "model";
inline constexpr std::string_view kDefault = "default";
inline constexpr std::string_view kGuessed = "guessed";

/// What one source says.
struct SettingLayer {
  std::string_view source;
  Preprocess values = {};
  bool floors_crop_offset = false;  ///< See ops::ResizeImage.
};

/// The sources of settings, and a record of what is decided from them.
class Settings {
 public:
  Settings(const Preprocess& given, const Metadata& metadata, Recipe& recipe);

  /// The strongest layer that has the setting, or else one that has none. Of two layers, the
  /// stronger has the lower address.
  template <typename Member>
  const SettingLayer& find(Member Preprocess::* setting) const {
    for (const SettingLayer& layer : layers_) {
      if (layer.values.*setting != Member()) return layer;
    }
    return layers_.back();
  }

  /// The position of a setting's word among its choices, of which the first is the default.
  int choose(std::string_view name, std::string Preprocess::* setting,
             std::initializer_list<std::string_view> choices);

  void record(std::string_view setting, std::string value, std::string_view source) {
    recipe_.entries.push_back({std::string(setting), std::move(value), std::string(source)});
  }
  void notice(std::string text) { recipe_.notices.push_back(std::move(text)); }

 private:
  std::vector<SettingLayer> layers_;
  Recipe& recipe_;
};

/// Throws kInvalidFile or kUnsupported, naming the file.
SettingLayer read_config_file(const std::filesystem::path& path);

inline const std::vector<float> kTorchvisionMean = {123.675F, 116.28F, 103.53F};
inline const std::vector<float> kTorchvisionStd = {58.395F, 57.12F, 57.375F};

}  // namespace sanderling::passes
