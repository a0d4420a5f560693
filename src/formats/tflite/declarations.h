/// What a file says of its tensors and calls, read without importing them.
#pragma once

#include <string_view>

#include "formats/tflite/operator.h"

namespace sanderling::tflite {

/// The tensor's own name, or "tensor_7" if it has none.
std::string name_of(ModelFile& file, const schema::Subgraph& subgraph, std::int64_t tensor);
TensorKind kind_of(const schema::Tensor& tensor);
/// Whether it is a TensorFlow list of tensors. A sequence stands for it, of whatever type it has.
bool is_list(const schema::Tensor& tensor);
/// The encoding of the value that stands for the tensor.
Encoding declared_encoding(ModelFile& file, const schema::Tensor& tensor);
/// Whether the file marks the tensors that have a rank. If it does not, a tensor without a shape
/// may be a scalar or anything else.
bool states_ranks(ModelFile& file);
/// The type of the value that stands for the tensor. It has a rank only if the file says so.
Type declared_type(ModelFile& file, const schema::Tensor& tensor);

/// The subgraphs that an operator of this type passes its operands to, in the options' order.
Integers called_subgraphs(ModelFile& file, const schema::Operator& table, std::string_view type);

}  // namespace sanderling::tflite
