/// Complex tensors, which the graph holds as float32[..., 2].
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "formats/tflite/operator.h"

namespace sanderling::tflite {

using RuleCall = std::function<std::vector<Value*>(const std::vector<Operand>& operands)>;

/// Applies the rule of an operator that has a complex output. One that treats real and imaginary
/// parts alike is applied to each. Throws kUnsupported for a type that would be wrong.
std::vector<Value*> apply_to_complex(Builder& builder, std::string_view type,
                                     const std::vector<Operand>& operands, const RuleCall& rule);

/// Like ModelFile::data(). `owner` keeps the file's bytes alive.
std::optional<Tensor> complex_data(ModelFile& file, const schema::Tensor& tensor,
                                   std::shared_ptr<const void> owner);

}  // namespace sanderling::tflite
