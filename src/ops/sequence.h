/// Sequences and optionals. In a run, either is a list that an empty Tensor owns; an optional's has
/// no item or one. Tensors are shared between lists, and appending takes constant time.
///
/// A position is one int32 or int64, which counts from the back if it is negative.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/op.h"
#include "graph/type.h"

namespace sanderling::ops {

bool is_optional(const Type& type);
/// The type of a sequence of such tensors, or of an optional that may hold such a value.
Type sequence_of(Type element);
Type optional_of(Type content);

/// Operands: any number of tensors of one type.
struct MakeSequence {
  static constexpr std::string_view kName = "make_sequence";
  static constexpr bool kAllocatesOutputs = true;
  Type element = {};  ///< Counts only if there is no operand.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x; optionally the length of every piece (rank 0) or of each (rank 1). The default
/// is 1.
struct SplitToSequence {
  static constexpr std::string_view kName = "split_to_sequence";
  static constexpr bool kAllocatesOutputs = true;
  int axis;                 ///< Not negative.
  bool drops_axis = false;  ///< Only without lengths.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a sequence; a tensor; optionally a position, by default the end.
struct SequenceInsert {
  static constexpr std::string_view kName = "sequence_insert";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a sequence; optionally a position, by default the last.
struct SequenceErase {
  static constexpr std::string_view kName = "sequence_erase";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a sequence; a position.
struct SequenceAt {
  static constexpr std::string_view kName = "sequence_at";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a sequence or an optional. Gives an int64 of rank 0.
struct ItemCount {
  static constexpr std::string_view kName = "item_count";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a sequence. Concatenates its tensors.
struct JoinSequence {
  static constexpr std::string_view kName = "join_sequence";
  static constexpr bool kAllocatesOutputs = true;
  std::int64_t axis = 0;  ///< Of the result. It may count from the back.
  bool adds_axis = false;
  bool reverses = false;
  /// With `adds_axis`: the number of tensors, if it is known.
  std::optional<std::int64_t> count = {};
  /// With `adds_axis`: the tensors that an empty sequence is taken to lack. Without this, such a
  /// sequence is an error.
  std::optional<TensorType> absent = {};

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: none, or the tensor or sequence to hold.
struct MakeOptional {
  static constexpr std::string_view kName = "make_optional";
  static constexpr bool kAllocatesOutputs = true;
  Type content = {};  ///< Counts only if there is no operand.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: an optional. An empty one is an error.
struct OptionalContent {
  static constexpr std::string_view kName = "optional_content";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
