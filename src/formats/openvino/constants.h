/// Reading constants that the graph has not folded, since they are more than a few numbers.
#pragma once

#include <optional>

#include "formats/openvino/model_file.h"
#include "graph/graph.h"

namespace sanderling::openvino {

/// x, or what it only renames.
Value* before_renaming(Value* x);

/// The constant that x is, or that it was converted to float32 from. Null for any other x.
const Tensor* stored_constant(Value* x);
/// The number, if x is a constant of one element.
std::optional<double> sole_number(Value* x);

/// A float32 copy.
Tensor as_floats(ModelFile& file, const Tensor& tensor, const Stop& stop);

}  // namespace sanderling::openvino
