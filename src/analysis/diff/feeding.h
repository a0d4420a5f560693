/// Gives both sides the same inputs, each in its own layout and encoding.
#pragma once

#include <sanderling/diff.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "analysis/diff/side.h"

namespace sanderling::diffing {

/// Without the letter case, and without what exporters put around a name.
std::string bare_name(std::string_view name);

struct Feed {
  std::array<std::vector<Tensor>, 2> inputs;  ///< For A and for B, in their signatures' order.
  bool has_random = false;
};

class Feeder {
 public:
  /// One input, as each side has it. It is null on a side that is recorded or that lacks it.
  using Twins = std::array<const TensorInfo*, 2>;

  /// The sides and the options must outlive it.
  Feeder(const std::array<Side, 2>& sides, const DiffOptions& options);

  const std::vector<Twins>& twins() const { return twins_; }
  /// The name of a model's input among the other side's recorded tensors. Null if it is not there.
  const NamedTensor* find_recorded(const Twins& twins) const;
  /// What is not given is drawn at random, and is negative only if `allows_negative`.
  Feed feed(const Inputs& given, std::size_t sample, bool allows_negative, const Stop& stop) const;

 private:
  void pair_inputs();
  void check_name(const std::string& name) const;
  Shape random_shape(const Twins& twins) const;

  const std::array<Side, 2>& sides_;
  const DiffOptions& options_;
  std::vector<Twins> twins_;
};

}  // namespace sanderling::diffing
