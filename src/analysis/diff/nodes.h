/// The kinds of node that a diff tells apart.
#pragma once

#include "graph/graph.h"

namespace sanderling::diffing {

/// It changes the order, shape or encoding of its first operand, and at most rounds its values.
bool is_copy(const Node& node);
/// A copy, a slice or a concatenation.
bool is_movement(const Node& node);
/// It gives an integer encoding, and keeps the order and the shape.
bool is_quantizer(const Node& node);
/// A convolution, a matrix product or a recurrence. Converters seldom add or remove these.
bool is_product(const Node& node);
/// A softmax, sigmoid or tanh, whose results are quantised over a range that the data do not set.
bool has_fixed_range(const Node& node);

/// The nearest quantised encoding that a value has passed through with only copies since, or else
/// its own.
Encoding grid_of(const Value& value);

}  // namespace sanderling::diffing
