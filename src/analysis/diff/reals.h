/// Tensors of any type as the real numbers that they stand for, and distances between them.
#pragma once

#include <sanderling/diff.h>

#include <cstdint>
#include <vector>

#include "base/stop.h"
#include "graph/elements.h"
#include "graph/type.h"

namespace sanderling::diffing {

using Reals = std::vector<double>;

/// A string stands for a number that comes from its hash. The tensor must outlive the reader.
class RealReader {
 public:
  RealReader(const TensorView& tensor, const Encoding& encoding);
  double operator()(std::int64_t place) const;

 private:
  const TensorView& tensor_;
  std::optional<Reader> numbers_;
};

Reals reals_of(const TensorView& tensor, const Encoding& encoding, const Stop& stop);
/// Rounds and saturates. It is not for strings.
Tensor encode(const Reals& reals, const Shape& shape, const Encoding& encoding, const Stop& stop);

/// False for NaN, infinity, and the huge numbers that attention masks use in its place.
bool is_ordinary(double x);

struct Interval {
  double lowest = 0;
  double highest = 0;
  double span() const { return highest - lowest; }
};

/// Of the ordinary values.
Interval interval_of(const Reals& reals);
/// What an encoding with one scale can stand for.
Interval interval_of(const Encoding& encoding);
/// Unchanged, unless the encoding has one scale.
Reals clipped(Reals reals, const Encoding& grid);
double root_mean_square(const Reals& reals);

/// What a Distance comes from, over any number of samples. Where both sides hold nearly the same
/// value and it is not ordinary, it is left out: it would drown the rest.
struct Sums {
  std::int64_t count = 0;
  double squares_a = 0;
  double squares_b = 0;
  double products = 0;
  double squared_error = 0;  ///< Infinite if the sizes differ, or a NaN or infinity does.
  double max_error = 0;
  std::int64_t unequal = 0;

  static Sums of(const Reals& a, const Reals& b);
  Sums& operator+=(const Sums& other);

  /// A sum of squares as a norm, and as a share of A's: of B's where A is all zeros.
  double relative(double squares) const;
  double relative_error() const { return relative(squared_error); }
  /// It is 1 if the sizes differ.
  double unequal_share() const;
  Distance distance() const;
};

}  // namespace sanderling::diffing
