/// Describing a signature, and checking what callers pass against it.
#pragma once

#include <sanderling/model_info.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"

namespace sanderling {

/// Throws kInvalidModel if two inputs share a name.
Signature describe_signature(const EntryPoint& entry_point);

/// See TensorInfo::example_shape.
Shape example_shape(Shape shape, const Shape& suggested);

TensorInfo describe_tensor(const std::string& name, const Type& type);
/// The same tensor, known to have this shape, in which -1 is still open.
TensorInfo with_shape(TensorInfo info, Shape shape);

/// An empty key means the only signature, or else "serving_default". Throws kUnknownSignature.
std::size_t find_signature(const std::vector<Signature>& signatures, std::string_view key);

/// Both throw kUnknownName, listing the names that there are.
std::size_t input_index(const Signature& signature, std::string_view name);
std::size_t output_index(const Signature& signature, std::string_view name);

/// Whether the rank and every fixed dimension match.
bool fits(const TensorInfo& input, const Shape& shape);
/// Throws `code` unless it fits.
void check_input_shape(const TensorInfo& input, const Shape& shape,
                       ErrorCode code = ErrorCode::kWrongShape);
void check_input_type(const TensorInfo& input, DType dtype);
[[noreturn]] void fail_as_missing(const TensorInfo& input);

/// A checked shape for each input: the one in `given`, or else its example.
std::vector<Shape> input_shapes(const Signature& signature,
                                const std::map<std::string, Shape>& given);

/// Such as "'a', 'b'". A long list is cut short.
template <typename Range, typename Name>
std::string quote_names(const Range& items, Name name) {
  constexpr int kMostShown = 16;
  std::string text;
  int shown = 0;
  for (const auto& item : items) {
    if (shown == kMostShown) return text + ", ...";
    text += (shown++ == 0 ? "'" : ", '") + item.*name + "'";
  }
  return text.empty() ? "none" : text;
}

}  // namespace sanderling
