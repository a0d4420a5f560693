/// What a stretch is made of, in terms that do not depend on its format or layout.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/diff/stretch.h"
#include "ops/elementwise.h"

namespace sanderling::diffing {

/// The kinds of number, from the finest.
enum class Precision { kExact, kFloat32, kHalf, kBFloat16, k8Bits, k4Bits };

Precision precision_of(const Encoding& encoding);

/// Whether the activation is a clamp that changes nothing beyond what the grid's range does.
bool is_implied(const ops::Unary& unary, const Encoding& grid);

/// Sums over constants. They do not change when the elements move, or are split among tensors.
struct WeightSums {
  std::int64_t count = 0;
  double sum = 0;
  double magnitude = 0;
  double cubes = 0;
  double largest = 0;
  double by_place = 0;  ///< This one alone changes when they move. differs_from() leaves it out.

  WeightSums& operator+=(const WeightSums& other);
  /// By more than float32's rounding.
  bool differs_from(const WeightSums& other) const;
};

struct Weight {
  int point;  ///< The first one that follows from it, as in the two structs below.
  WeightSums sums;
};

struct Activation {
  int point;
  const Node* node;
  ops::Unary unary;
  /// If it is the first thing that is done to a pair, that pair's place.
  int follows = kNone;
};

struct Padding {
  int point = kNone;  ///< That of a pad operator if there is one.
  std::int64_t before = 0;
  std::int64_t after = 0;
  bool is_known = true;
};

struct Makeup {
  std::vector<Weight> weights = {};
  WeightSums all_weights = {};
  std::vector<Activation> activations = {};
  Padding padding = {};
  int products = 0;
  int arithmetic = 0;  ///< The nodes that are no copy, pad or activation.
  bool has_recurrence = false;
  bool has_unscaled_weights = false;  ///< Their sums are of the stored integers.
  bool has_fixed_range = false;
  Precision of_weights = Precision::kExact;  ///< These three are the coarsest that it has.
  Precision of_values = Precision::kExact;
  Precision of_inner_values = Precision::kExact;  ///< Those that are rounded before its result is.

  static Makeup of(const Pairing& pairing, std::size_t side, const Pair& pair, const Stop& stop);
  /// By how much rounding to its precision may have changed the sum of the weights' magnitudes.
  double weight_rounding() const;
  /// Whether it has a recurrent cell, whole or spelled out.
  bool has_gates() const;
  Precision precision() const { return std::max(of_weights, of_values); }
};

/// The makeups of a pair's two stretches.
struct Makeups : std::array<Makeup, 2> {
  static Makeups of(const Pairing& pairing, const Pair& pair, const Stop& stop);

  /// Whether they have as many operators, so that their constants should be the same too.
  bool are_comparable() const;
  bool weights_differ() const;
  bool weights_are_moved() const;
  /// Whether a weight differs in a few places, in signs, or by this share of its magnitude. Folding
  /// would change it more.
  bool has_altered_weight(double share = 0) const;
  bool paddings_differ() const;
  /// An activation of one side that the other lacks, or null.
  const Activation* lone_activation(std::size_t side) const;
  /// The largest weight of one side that the other lacks, or null.
  const Weight* lone_weight(std::size_t side) const;
};

}  // namespace sanderling::diffing
