/// The steps before and after an image model. docs/classification.md gives the rules.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sanderling {

/// Makes an input take 8-bit RGB pixels of any size: uint8 [batch, height, width, 3].
///
/// A setting left empty comes from the preset, else the configuration file, else the model's
/// metadata, else has its default or is guessed, with a notice.
struct Preprocess {
  /// The input's name. Empty means the only one that can be an image.
  std::string input = {};
  /// "torchvision", "keras" (or "inception") or "raw".
  std::string preset = {};
  /// A Hugging Face preprocessor_config.json, or timm's config.json.
  std::filesystem::path config_file = {};
  /// The model gets (pixel - mean) / std, pixels being 0 to 255. One value, or red, green and blue.
  std::vector<float> mean = {};
  std::vector<float> std = {};
  /// "stretch" (the default), "crop", "fit" or "letterbox".
  std::string resize = {};
  /// The image is resized for an input larger by 1 / crop_fraction, and the centre is kept.
  std::optional<double> crop_fraction = {};
  /// "nearest", "bilinear" (the default) or "bicubic".
  std::string interpolation = {};
  /// Whose arithmetic: "pillow" (the default), which averages as it shrinks, or "opencv".
  std::string resize_like = {};
  /// The pixel level, 0 by default, around an image that "fit" or "letterbox" leaves smaller.
  std::optional<int> pad_value = {};
  /// For a model that takes any size.
  std::optional<int> width = {};
  std::optional<int> height = {};
  /// The order that the model wants: "RGB" (the default) or "BGR".
  std::string channel_order = {};
  /// Of the model's input: "NCHW" or "NHWC".
  std::string layout = {};

  bool operator==(const Preprocess&) const = default;
};

/// Replaces an output of class scores with "scores", float32, and "indices", int64. Both are
/// [batch, top], highest score first.
struct Postprocess {
  /// The output's name. Empty means the only one.
  std::string output = {};
  /// "softmax", "sigmoid" or "none". Empty means softmax, unless the model ends in a softmax or a
  /// sigmoid.
  std::string activation = {};
  /// From 1 to the class count. Empty means 5, or all if fewer.
  std::optional<int> top = {};
};

struct RecipeEntry {
  std::string setting;  ///< Such as "mean".
  std::string value;
  /// "given", "preset", "config file", "metadata", "model", "default" or "guessed".
  std::string source;
};

/// What was decided about the steps before and after a model.
struct Recipe {
  std::string input = {};   ///< The input that takes pixels. Empty without a Preprocess.
  std::string output = {};  ///< The output that was replaced. Empty without a Postprocess.
  std::int64_t classes = 0;
  std::vector<RecipeEntry> entries = {};
  /// What was guessed or adjusted, a sentence each. Show them: a wrong guess gives wrong classes.
  std::vector<std::string> notices = {};
};

}  // namespace sanderling
