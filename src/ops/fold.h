/// The running result that reductions and cumulative operators keep.
#pragma once

#include <limits>

#include "graph/elements.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace sanderling::ops {

/// Starts as the result for no elements. A mean is kept as its sum.
struct Fold {
  /// An exact fold is over integers less their zero point, and any other over real values.
  Fold(Reduce::Function function, DType dtype, bool is_exact) : dtype(dtype), is_exact(is_exact) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const IntegerRange range = integer_range(dtype);
    const std::int64_t highest = dtype == DType::kUInt64 ? -1 : range.highest;
    switch (function) {
      case Reduce::Function::kSum:
      case Reduce::Function::kMean: break;
      case Reduce::Function::kProduct: start(Binary::Function::kMultiply, 1, 1); break;
      case Reduce::Function::kMaximum:
        start(Binary::Function::kMaximum, -kInfinity, range.lowest);
        break;
      case Reduce::Function::kMinimum: start(Binary::Function::kMinimum, kInfinity, highest); break;
      case Reduce::Function::kLogSumExp: start(Binary::Function::kLogAddExp, -kInfinity, 0); break;
    }
  }

  void add(const Reader& x, std::int64_t position) {
    if (is_exact) {
      integer = combine.apply_to_integers(integer, x.centered(position), dtype);
    } else {
      real = combine.apply(real, x.real(position));
    }
  }

  void write(Writer& y, std::int64_t position) const {
    is_exact ? y.set_integer(position, integer) : y.set_real(position, real);
  }

  DType dtype;
  bool is_exact;
  Binary combine = {Binary::Function::kAdd};
  double real = 0;
  std::int64_t integer = 0;

 private:
  void start(Binary::Function function, double real_start, std::int64_t integer_start) {
    combine = {function};
    real = real_start;
    integer = integer_start;
  }
};

}  // namespace sanderling::ops
