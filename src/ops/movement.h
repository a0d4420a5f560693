/// Operators that rearrange elements of any type. A quantised input keeps its encoding.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/tensor.h"
#include "graph/op.h"
#include "ops/indexed.h"

namespace sanderling::ops {

/// Elements picked from a dense tensor by an offset and a stride for each axis, in elements.
struct StridedView {
  Shape shape;
  Integers strides;
  std::int64_t offset = 0;
};

/// Copies `count` elements into output 0, polling as it goes. Positions are in elements.
void copy_polling(EvalContext& context, const TensorView& from, std::int64_t from_position,
                  std::int64_t to_position, std::int64_t count);

/// Fills output 0 with a view of input 0.
void copy_view(EvalContext& context, const StridedView& view);

/// Operands: x.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  Permutation permutation;

  StridedView view(const Shape& input) const;
  std::optional<Permutation> relabeling() const { return permutation; }
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, starts, ends, axes, steps: four lists of one length. As in Python, negative starts,
/// ends and axes count from the back, and starts and ends beyond the axis are clamped.
struct Slice {
  static constexpr std::string_view kName = "slice";

  /// `lists` holds operands 1 to 4.
  static StridedView view(const Shape& input, std::span<const Integers, 4> lists);
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, sizes. Broadcasts x and the sizes against each other.
struct Expand {
  static constexpr std::string_view kName = "expand";

  static StridedView view(const Shape& input, const Shape& output);
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: one or more tensors of one encoding.
struct Concat {
  static constexpr std::string_view kName = "concat";
  int axis;  ///< Not negative.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, indices.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis;  ///< Not negative.
  Bounds bounds = Bounds::kCountBack;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x; pads, which lists the amounts before every axis and then those after, a negative
/// amount removing elements; optionally the one element to pad with, in the encoding of x. The
/// default is real zero.
struct Pad {
  static constexpr std::string_view kName = "pad";
  enum class Mode {
    kConstant,
    kEdge,       ///< a a | a b c
    kReflect,    ///< c b | a b c
    kSymmetric,  ///< b a | a b c
    kWrap,       ///< b c | a b c
  };
  Mode mode = Mode::kConstant;

  /// Along one axis, the place in x that an output position copies, or -1 for the padding element.
  std::int64_t source(std::int64_t position, std::int64_t length, std::int64_t before,
                      std::int64_t after) const;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
