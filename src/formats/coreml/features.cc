#include "formats/coreml/features.h"

#include "formats/refusals.h"
#include "graph/elements.h"

namespace sanderling::coreml {
namespace {

void allow_shape(Feature& feature, const Shape& other) {
  if (feature.usual_shape.empty()) feature.shape = feature.usual_shape = other;
  if (other.size() != feature.shape.size()) return;
  for (std::size_t axis = 0; axis < other.size(); ++axis) {
    if (other[axis] != feature.shape[axis]) feature.shape[axis] = -1;
  }
}

void read_array_feature(const Message& array, Feature& feature) {
  constexpr std::int64_t kHalf = 65552;
  constexpr std::int64_t kInt32 = 131104;
  constexpr std::int64_t kInt8 = 131080;
  feature.kind = Feature::Kind::kArray;
  if (array.integer(2) == kHalf) feature.dtype = DType::kFloat16;
  if (array.integer(2) == kInt32) feature.dtype = DType::kInt32;
  if (array.integer(2) == kInt8) feature.dtype = DType::kInt8;
  allow_shape(feature, array.integers(1));
  for (const Message& listed : array.message(21).messages(1))
    allow_shape(feature, listed.integers(1));
  for (const Message::Number bound : {1, 2}) {
    Shape sizes;
    for (const Message& range : array.message(31).messages(1))
      sizes.push_back(range.integer(bound));
    allow_shape(feature, sizes);
  }
}

void read_image_feature(const Message& image, Feature& feature) {
  constexpr std::int64_t kRgb = 20;
  constexpr std::int64_t kBgr = 30;
  feature.kind = Feature::Kind::kGrey;
  if (image.integer(3) == kRgb) feature.kind = Feature::Kind::kRgb;
  if (image.integer(3) == kBgr) feature.kind = Feature::Kind::kBgr;
  const auto allow = [&](std::int64_t width, std::int64_t height) {
    if (width != 0 || height != 0)
      allow_shape(feature, {1, feature.kind == Feature::Kind::kGrey ? 1 : 3, height, width});
  };
  allow(image.integer(1), image.integer(2));
  for (const Message& size : image.message(21).messages(1)) allow(size.integer(1), size.integer(2));
  const Message ranges = image.message(31);
  for (const Message::Number bound : {1, 2})
    allow(ranges.message(1).integer(bound), ranges.message(2).integer(bound));
}

}  // namespace

std::vector<Feature> read_features(const std::vector<Message>& descriptions) {
  std::vector<Feature> features;
  for (const Message& description : descriptions) {
    Feature& feature = features.emplace_back(Feature{description.text(1)});
    const Message type = description.message(3);
    if (type.has(4)) {
      read_image_feature(type.message(4), feature);
    } else if (type.has(5)) {
      read_array_feature(type.message(5), feature);
    }
  }
  return features;
}

Metadata describe_input(const Feature& input) {
  Metadata metadata;
  if (!input.is_image()) return metadata;
  metadata.mean = {0};
  metadata.std = {1};
  metadata.layout = "NCHW";
  if (input.kind != Feature::Kind::kGrey)
    metadata.channel_order = input.kind == Feature::Kind::kRgb ? "RGB" : "BGR";
  return metadata;
}

std::vector<std::string> label_texts(const Tensor& labels) {
  if (labels.dtype() == DType::kString) {
    const std::span<const std::string> names = labels.values<std::string>();
    return {names.begin(), names.end()};
  }
  formats::require(is_integer(labels.dtype()), "the class labels are {}",
                   to_string(labels.dtype()));
  std::vector<std::string> texts;
  for (const std::int64_t number : Reader(labels).integers())
    texts.push_back(std::to_string(number));
  return texts;
}

}  // namespace sanderling::coreml
