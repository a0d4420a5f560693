#include "passes/processing/settings.h"

#include "base/text.h"

namespace sanderling::passes {
namespace {

Preprocess preset_values(std::string_view name) {
  switch (choose("preset", name, {"torchvision", "keras", "inception", "raw"})) {
    case 0:
      return {.mean = kTorchvisionMean,
              .std = kTorchvisionStd,
              .resize = "crop",
              .crop_fraction = 224.0 / 256,
              .channel_order = "RGB"};
    case 3: return {.mean = {0}, .std = {1}};
    default: return {.mean = {127.5F}, .std = {127.5F}, .channel_order = "RGB"};
  }
}

}  // namespace

Settings::Settings(const Preprocess& given, const Metadata& metadata, Recipe& recipe)
    : layers_{{kGiven, given}}, recipe_(recipe) {
  if (!given.preset.empty()) layers_.push_back({"preset", preset_values(given.preset)});
  if (!given.config_file.empty()) layers_.push_back(read_config_file(given.config_file));
  layers_.push_back({kFromMetadata,
                     {.mean = metadata.mean,
                      .std = metadata.std,
                      .resize = metadata.resize,
                      .pad_value = metadata.pad_value,
                      .width = metadata.width,
                      .height = metadata.height,
                      .channel_order = metadata.channel_order,
                      .layout = metadata.layout}});
  layers_.push_back({kDefault});
}

int Settings::choose(std::string_view name, std::string Preprocess::* setting,
                     std::initializer_list<std::string_view> choices) {
  const SettingLayer& layer = find(setting);
  const std::string& word = layer.values.*setting;
  const int position = word.empty() ? 0 : sanderling::choose(name, word, choices);
  record(name, std::string(choices.begin()[position]), layer.source);
  return position;
}

}  // namespace sanderling::passes
