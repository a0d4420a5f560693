/// Which operators of the file each node stands for.
#pragma once

#include <sanderling/source_operator.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sanderling {

/// A set of source operators in a Provenance. The default is the empty set.
enum class Sources : std::int32_t { kNone = 0 };

/// Holds a model's source operators, and sets of them that merge in constant time.
class Provenance {
 public:
  Sources add(SourceOperator source);
  Sources merge(Sources a, Sources b);
  /// The operators in any of the sets, in the order that they were added.
  std::vector<const SourceOperator*> list(std::vector<Sources> sets) const;
  /// Such as "CONV_2D 'conv_1'", for messages. Empty for the empty set.
  std::string describe(Sources sources) const;

 private:
  // A positive Sources counts from 1 into `operators_`, and a negative one into `unions_`.
  std::vector<SourceOperator> operators_;
  std::vector<std::pair<Sources, Sources>> unions_;
};

}  // namespace sanderling
