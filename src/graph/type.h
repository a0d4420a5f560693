/// What is known about a value before a run.
#pragma once

#include <sanderling/tensor.h>

#include <memory>
#include <optional>
#include <string>

#include "base/tensor.h"
#include "graph/dim.h"

namespace sanderling {

/// How elements are stored, and what real numbers they stand for.
struct Encoding {
  DType dtype = DType::kFloat32;
  std::shared_ptr<const Quantization> quantization = nullptr;

  static Encoding quantized(DType dtype, Quantization quantization);
  static Encoding quantized(DType dtype, float scale, std::int32_t zero_point);

  /// Quantised with one scale.
  bool is_per_tensor() const { return quantization && quantization->scales.size() == 1; }
  /// Both require is_per_tensor().
  float scale() const { return quantization->scales[0]; }
  std::int32_t zero_point() const { return quantization->zero_points[0]; }

  bool operator==(const Encoding& other) const;
};

/// In a run, a sequence or an optional travels in a Tensor that only its own operators look into.
/// A variable is no value: the operators in ops/state.h name it.
enum class ValueKind { kTensor, kSequence, kOptionalTensor, kOptionalSequence };

/// For a sequence or an optional, the other members describe the tensors inside.
struct Type {
  Encoding encoding;
  Dims shape;
  ValueKind kind = ValueKind::kTensor;
  /// If false, `shape` is empty and the dtype is only the file's claim. No operator that computes
  /// takes such a value: what follows it is deferred.
  bool has_rank = true;

  bool is_ranked_tensor() const { return kind == ValueKind::kTensor && has_rank; }
  DType dtype() const { return encoding.dtype; }
  int rank() const { return static_cast<int>(shape.size()); }
  bool is_quantized() const { return encoding.quantization != nullptr; }
};

/// Throws if the shape is negative or beyond the limits, or the quantisation does not fit it.
void verify(const Type& type);
/// Whether a tensor has the dtype, rank and constant sizes that the type promises.
bool conforms(const TensorView& tensor, const Type& type);
/// Such as "float32[?, 3, 224, 224]".
std::string to_string(const Type& type);

/// Tensors up to this many elements may be shapes, axes or pads. Inference follows their contents.
inline constexpr std::int64_t kSmallTensor = 64;

/// A value's type, and as much of its contents as is known.
struct Fact {
  Type type;
  /// The elements, if they are the same in every run. They need not be aligned.
  std::optional<Tensor> data = {};
  /// For a small tensor of plain integers, its elements as expressions, in row-major order.
  std::optional<Dims> contents = {};

  static Fact of(Tensor data, std::shared_ptr<const Quantization> quantization = nullptr);
  /// Keeps `data` and `contents` in step: fills in whichever the other decides.
  void complete();
};

}  // namespace sanderling
