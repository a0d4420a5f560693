/// What the rules for Flex operators share. These are TensorFlow's own operators, which the
/// converter leaves in a file as custom ones, with their attributes in a NodeDefinition.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string_view>
#include <vector>

#include "formats/convolution.h"
#include "formats/tflite/node_definition.h"
#include "formats/tflite/rules.h"

namespace sanderling::tflite {

inline constexpr float kSeluAlpha = 1.6732632423543772F;
inline constexpr float kSeluScale = 1.0507009873554805F;

inline NodeDefinition node_of(const Operator& op) { return NodeDefinition(op.custom_options()); }
std::vector<Value*> all_inputs(const Operator& op);
/// Throws kUnsupported unless the operand holds floats.
Value* float_input(const Operator& op, int index);

/// Elementwise arithmetic on values of one float type.
struct Arithmetic {
  Value* number(double value, const Value* like) const {
    return ops::scalar(builder, value, like->encoding());
  }
  Value* plus(Value* a, Value* b) const { return ops::binary(builder, BinaryFunction::kAdd, a, b); }
  Value* minus(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kSubtract, a, b);
  }
  Value* times(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kMultiply, a, b);
  }
  Value* over(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kDivide, a, b);
  }
  Value* plus(Value* a, double b) const { return plus(a, number(b, a)); }
  Value* times(Value* a, double b) const { return times(a, number(b, a)); }

  Builder& builder;
};

/// A built-in operator, whose rule can then serve a Flex one.
class Builtin {
 public:
  explicit Builtin(std::string_view type) : type_(type) { finish(schema::Options::NONE, {}); }
  /// `create` is one of the schema's functions that make options, and `fields` are its arguments.
  template <typename Options, typename... Parameters, typename... Fields>
  Builtin(std::string_view type,
          flatbuffers::Offset<Options> (*create)(flatbuffers::FlatBufferBuilder&, Parameters...),
          Fields... fields)
      : type_(type) {
    finish(schema::OptionsTraits<Options>::enum_value,
           create(bytes_, static_cast<Parameters>(fields)...).Union());
  }

  /// With the results that `op` declares.
  std::vector<Value*> apply(const Operator& op, const std::vector<Value*>& operands) const;
  /// For one result, in the encoding of the first operand.
  Value* apply_inside(const Operator& op, const std::vector<Value*>& operands) const;

 private:
  void finish(schema::Options type, flatbuffers::Offset<void> options);
  std::vector<Value*> import(const Operator& op, const std::vector<Value*>& operands,
                             std::vector<Encoding> results) const;

  std::string_view type_;
  flatbuffers::FlatBufferBuilder bytes_;
};

Builtin strided_slice_of(const NodeDefinition& node);

/// The axis of the channels in a tensor of this rank, by the attribute data_format.
int channel_axis(const NodeDefinition& node, int rank);
/// The window of a convolution or a pooling, which must be in NHWC.
formats::Windows flex_windows(const NodeDefinition& node, std::int64_t height, std::int64_t width);
/// The height and width in an attribute that has an entry for each axis of NHWC.
Integers spatial_entries(const NodeDefinition& node, std::string_view name);

}  // namespace sanderling::tflite
