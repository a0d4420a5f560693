/// Single tensor elements as numbers, for the types that classifiers take and give.
#pragma once

#include <sanderling/tensor.h>

#include <cstddef>
#include <optional>

namespace sanderling::vision {

struct IntegerRange {
  double lowest = 0;
  double highest = 0;
};

/// float16, float32 or float64.
bool is_float(DType dtype);
/// Empty unless the type is int8, uint8, int16, uint16 or int32.
std::optional<IntegerRange> integer_range(DType dtype);

double read_element(const TensorView& tensor, std::size_t index);
/// For an integer type, `value` must be whole and in range.
void write_element(Tensor& tensor, std::size_t index, double value);

}  // namespace sanderling::vision
