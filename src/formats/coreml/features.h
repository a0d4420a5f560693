/// The description of a model's inputs and outputs, which Core ML calls features.
#pragma once

#include <string_view>
#include <vector>

#include "formats/coreml/program.h"

namespace sanderling::coreml {

struct Feature {
  enum class Kind { kArray, kGrey, kRgb, kBgr, kOther };

  std::string_view name;
  Kind kind = Kind::kOther;
  DType dtype = DType::kFloat32;  ///< An array of doubles has float32, as has an image.
  Shape usual_shape = {};         ///< An image's is [1, channels, height, width].
  Shape shape = {};               ///< The same, with -1 where other sizes are allowed.

  bool is_image() const { return kind != Kind::kArray && kind != Kind::kOther; }
};

std::vector<Feature> read_features(const std::vector<Message>& descriptions);

/// An image's scale and bias are in the graph, so the metadata asks for the pixels as they are.
Metadata describe_input(const Feature& input);
/// A list of strings or integers, as text.
std::vector<std::string> label_texts(const Tensor& labels);

}  // namespace sanderling::coreml
