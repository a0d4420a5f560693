/// Dimensions that may be unknown until a run.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sanderling {

/// An integer or a symbolic expression, in the form `coefficient * factor * ... + offset`. That
/// form cancels what windows and reshapes do to sizes. Symbols are non-negative. An expression that
/// grows too long becomes unknown, which is always safe: binding infers again from real shapes.
class Dim {
 public:
  Dim(std::int64_t value = 0) : offset_(value) {}  // NOLINT(google-explicit-constructor)

  /// The size of axis `index`, counting through the axes of all inputs in turn.
  static Dim symbol(std::int64_t index);
  /// A fresh value, of either sign, that equals only its own copies.
  static Dim unknown();

  bool is_constant() const { return factors_.empty(); }
  /// Requires is_constant().
  std::int64_t value() const;
  /// Whether the symbols alone decide its value.
  bool is_known() const;
  /// False if it cannot be proved.
  bool is_non_negative() const;

  /// Puts `symbols[i]` in place of symbol i.
  Dim substitute(std::span<const Dim> symbols) const;

  /// Provably equal. Unequal expressions may still have the same value at run time.
  bool operator==(const Dim& other) const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim floor_divide(const Dim& a, const Dim& b);
  friend Dim minimum(const Dim& a, const Dim& b);
  /// The size that two sizes broadcast to, given that they can.
  friend Dim broadcast(const Dim& a, const Dim& b);

 private:
  enum class Operation { kSymbol, kUnknown, kAdd, kFloorDivide, kMinimum, kBroadcast };
  struct Factor;
  using Factors = std::vector<std::shared_ptr<const Factor>>;

  Dim(std::int64_t coefficient, Factors factors, std::int64_t offset);
  static Dim opaque(Operation operation, const Dim& left, const Dim& right);
  /// The same value with no offset.
  Dim as_product() const;
  int length() const;

  std::int64_t coefficient_ = 0;
  Factors factors_;
  std::int64_t offset_ = 0;
};

Dim ceil_divide(const Dim& a, std::int64_t b);
Dim maximum(const Dim& a, const Dim& b);
/// Whether the two are different constants.
bool provably_differ(const Dim& a, const Dim& b);

using Dims = std::vector<Dim>;

Dims to_dims(std::span<const std::int64_t> shape);
bool all_constant(std::span<const Dim> dims);
/// False if the ranks or two constants differ.
bool may_be_equal(std::span<const Dim> a, std::span<const Dim> b);
/// -1 stands for a dimension that is not constant.
std::vector<std::int64_t> to_shape(std::span<const Dim> dims);
Dim product(std::span<const Dim> dims);
Dims unknown_dims(std::size_t rank);
/// Such as "[?, 3, 224, 224]".
std::string to_string(const Dims& dims);

}  // namespace sanderling
