#include "formats/tflite/metadata.h"

#include <algorithm>
#include <cmath>

#include "formats/tflite/metadata_generated.h"
#include "formats/tflite/packed_files.h"

namespace sanderling::tflite {
namespace {

using formats::require;

void read_input(const metadata::Tensor& input, Metadata& result) {
  const auto* image = input.content() ? input.content()->properties_as_Image() : nullptr;
  if (image != nullptr && image->color_space() == metadata::ColorSpace::kRgb) {
    result.channel_order = "RGB";
  }
  for (const metadata::Step* step : elements(input.steps())) {
    const metadata::Normalization* normalization = step->process_as_Normalization();
    if (normalization == nullptr) continue;
    result.mean = numbers<float>(normalization->mean());
    result.std = numbers<float>(normalization->deviation());
    break;
  }
  require(std::ranges::all_of(result.mean, [](float x) { return std::isfinite(x); }) &&
              std::ranges::all_of(result.std, [](float x) { return std::isnormal(x); }),
          "the normalisation has a deviation of zero or a number that is not finite");
}

/// A label's line is its class, so only the empty lines at the end are dropped.
std::vector<std::string> split_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::vector<std::string> lines;
  while (!text.empty()) {
    text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::vector<std::string> read_labels(const metadata::Tensor& output, const ModelFile& file) {
  for (const metadata::PackedFile* packed : elements(output.files())) {
    if (packed->role() != metadata::FileRole::kAxisLabels) continue;
    return split_lines(read_packed_file(file.bytes(), std::string(text(packed->name()))));
  }
  return {};
}

Metadata parse(std::span<const std::byte> buffer, const ModelFile& file) {
  // A buffer need not be aligned as a FlatBuffer must.
  const Tensor copy = Tensor::copy_of(TensorView(DType::kUInt8, {std::ssize(buffer)}, buffer));
  const auto* root = verified_root<metadata::Model>(copy.bytes(), metadata::ModelIdentifier());
  require(root != nullptr, "it is damaged");
  Metadata result;
  if (length(root->subgraphs()) == 0) return result;
  const metadata::Subgraph& subgraph = *root->subgraphs()->Get(0);
  if (length(subgraph.inputs()) > 0) read_input(*subgraph.inputs()->Get(0), result);
  if (length(subgraph.outputs()) > 0)
    result.labels = read_labels(*subgraph.outputs()->Get(0), file);
  return result;
}

}  // namespace

Metadata read_metadata(ModelFile& file) {
  for (const schema::NamedBuffer* entry : file.tables(file.root().metadata())) {
    if (text(entry->name()) == "TFLITE_METADATA") return parse(file.buffer(entry->buffer()), file);
  }
  return {};
}

}  // namespace sanderling::tflite
