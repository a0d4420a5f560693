#include "graph/dim.h"

#include <algorithm>
#include <bitset>
#include <functional>

#include "base/checked.h"

namespace sanderling {
namespace {

// Bounds the time and stack that comparing or evaluating an expression can take.
constexpr int kMaxLength = 96;

}  // namespace

struct Dim::Factor {
  Operation operation;
  Dim left = 0;  // For a symbol, its index.
  Dim right = 0;
  int length = 1;
  bool known = true;
  bool non_negative = true;

  static bool same(const std::shared_ptr<const Factor>& a, const std::shared_ptr<const Factor>& b) {
    if (a == b) return true;
    return a->operation == b->operation && a->operation != Operation::kUnknown &&
           a->left == b->left && a->right == b->right;
  }

  /// It compares no pair twice, which would double the time at each level of an expression.
  static bool same_product(const Factors& a, const Factors& b) {
    if (a.size() != b.size()) return false;
    std::bitset<kMaxLength> is_matched;
    const auto match = [&](const std::shared_ptr<const Factor>& factor) {
      for (std::size_t i = 0; i < b.size(); ++i) {
        if (is_matched[i] || !same(factor, b[i])) continue;
        is_matched.set(i);
        return true;
      }
      return false;
    };
    return std::ranges::all_of(a, match);
  }

  /// Null unless the size is just a broadcast.
  static const Factor* as_broadcast(const Dim& size) {
    const bool is_bare = size.factors_.size() == 1 && size.coefficient_ == 1 && size.offset_ == 0;
    return is_bare && size.factors_[0]->operation == Operation::kBroadcast ? size.factors_[0].get()
                                                                           : nullptr;
  }

  /// Whether all the sizes that are broadcast into `part` are also broadcast into `whole`.
  static bool includes(const Dim& whole, const Dim& part) {
    if (const Factor* pair = as_broadcast(part))
      return includes(whole, pair->left) && includes(whole, pair->right);
    const Factor* pair = as_broadcast(whole);
    return pair ? includes(pair->left, part) || includes(pair->right, part) : whole == part;
  }

  Dim substitute(std::span<const Dim> symbols) const {
    if (operation == Operation::kUnknown) return unknown();
    if (operation == Operation::kSymbol) {
      ensure(left.value() < std::ssize(symbols), "every symbol has a value");
      return symbols[left.value()];
    }
    const Dim a = left.substitute(symbols);
    const Dim b = right.substitute(symbols);
    if (operation == Operation::kAdd) return a + b;
    if (operation == Operation::kFloorDivide) return floor_divide(a, b);
    return operation == Operation::kMinimum ? minimum(a, b) : broadcast(a, b);
  }
};

namespace {

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) fail(ErrorCode::kWrongShape, "a size is divided by zero");
  if (b == -1) return checked_multiply(a, -1);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (rounded_up ? 1 : 0);
}

}  // namespace

Dim::Dim(std::int64_t coefficient, Factors factors, std::int64_t offset) : offset_(offset) {
  if (factors.empty()) {
    offset_ = checked_add(offset, coefficient);
  } else if (coefficient != 0) {
    coefficient_ = coefficient;
    factors_ = std::move(factors);
  }
}

Dim Dim::symbol(std::int64_t index) {
  return {1, {std::make_shared<Factor>(Factor{Operation::kSymbol, index})}, 0};
}

Dim Dim::unknown() {
  const Factor factor{.operation = Operation::kUnknown, .known = false, .non_negative = false};
  return {1, {std::make_shared<Factor>(factor)}, 0};
}

Dim Dim::opaque(Operation operation, const Dim& left, const Dim& right) {
  const int length = left.length() + right.length() + 1;
  if (length > kMaxLength) return unknown();
  const bool known = left.is_known() && right.is_known();
  const bool non_negative = left.is_non_negative() && right.is_non_negative();
  const Factor factor{operation, left, right, length, known, non_negative};
  return {1, {std::make_shared<Factor>(factor)}, 0};
}

Dim Dim::as_product() const {
  if (offset_ == 0 || is_constant()) return *this;
  return opaque(Operation::kAdd, Dim(coefficient_, factors_, 0), offset_);
}

int Dim::length() const {
  int length = 0;
  for (const auto& factor : factors_) length += factor->length;
  return length;
}

std::int64_t Dim::value() const {
  ensure(is_constant(), "a dimension is constant");
  return offset_;
}

bool Dim::is_known() const {
  return std::ranges::all_of(factors_, [](const auto& factor) { return factor->known; });
}

bool Dim::is_non_negative() const {
  return offset_ >= 0 && coefficient_ >= 0 &&
         std::ranges::all_of(factors_, [](const auto& factor) { return factor->non_negative; });
}

Dim Dim::substitute(std::span<const Dim> symbols) const {
  Dim term = coefficient_;
  for (const auto& factor : factors_) term = term * factor->substitute(symbols);
  return term + offset_;
}

bool Dim::operator==(const Dim& other) const {
  return offset_ == other.offset_ && coefficient_ == other.coefficient_ &&
         Factor::same_product(factors_, other.factors_);
}

Dim operator+(const Dim& a, const Dim& b) {
  const std::int64_t offset = checked_add(a.offset_, b.offset_);
  if (b.is_constant()) return {a.coefficient_, a.factors_, offset};
  if (a.is_constant() || Dim::Factor::same_product(a.factors_, b.factors_)) {
    return {checked_add(a.coefficient_, b.coefficient_), b.factors_, offset};
  }
  const Dim left(a.coefficient_, a.factors_, 0);
  const Dim right(b.coefficient_, b.factors_, 0);
  return Dim::opaque(Dim::Operation::kAdd, left, right) + offset;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (b.is_constant()) {
    return {checked_multiply(a.coefficient_, b.offset_), a.factors_,
            checked_multiply(a.offset_, b.offset_)};
  }
  if (a.is_constant()) return b * a;
  Dim left = a.as_product();
  const Dim right = b.as_product();
  if (left.length() + right.length() > kMaxLength) return Dim::unknown();
  left.factors_.insert(left.factors_.end(), right.factors_.begin(), right.factors_.end());
  return {checked_multiply(left.coefficient_, right.coefficient_), std::move(left.factors_), 0};
}

Dim floor_divide(const Dim& a, const Dim& b) {
  if (b.is_constant()) {
    const std::int64_t offset = floor_quotient(a.offset_, b.offset_);
    const std::int64_t coefficient = floor_quotient(a.coefficient_, b.offset_);
    if (b.offset_ == -1 || a.coefficient_ % b.offset_ == 0)
      return {coefficient, a.factors_, offset};
    return Dim::opaque(Dim::Operation::kFloorDivide, a, b);
  }
  Dim quotient = a.as_product();
  const Dim divisor = b.as_product();
  for (const auto& factor : divisor.factors_) {
    const auto match = std::ranges::find_if(
        quotient.factors_, [&](const auto& other) { return Dim::Factor::same(factor, other); });
    if (match == quotient.factors_.end()) return Dim::opaque(Dim::Operation::kFloorDivide, a, b);
    quotient.factors_.erase(match);
  }
  return floor_divide(Dim(quotient.coefficient_, quotient.factors_, 0), divisor.coefficient_);
}

Dim minimum(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.offset_, b.offset_);
  if ((b - a).is_non_negative()) return a;
  if ((a - b).is_non_negative()) return b;
  return Dim::opaque(Dim::Operation::kMinimum, a, b);
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.is_constant()) return b;
  if (a.is_constant()) return a;
  // Otherwise each residual connection would double the expression.
  if (Dim::Factor::includes(a, b)) return a;
  if (Dim::Factor::includes(b, a)) return b;
  return Dim::opaque(Dim::Operation::kBroadcast, a, b);
}

Dim ceil_divide(const Dim& a, std::int64_t b) { return floor_divide(a + (b - 1), b); }

Dim maximum(const Dim& a, const Dim& b) { return minimum(a * -1, b * -1) * -1; }

bool provably_differ(const Dim& a, const Dim& b) {
  return a.is_constant() && b.is_constant() && a != b;
}

Dims to_dims(std::span<const std::int64_t> shape) { return {shape.begin(), shape.end()}; }

bool all_constant(std::span<const Dim> dims) {
  return std::ranges::all_of(dims, &Dim::is_constant);
}

bool may_be_equal(std::span<const Dim> a, std::span<const Dim> b) {
  return std::ranges::equal(a, b, std::not_fn(provably_differ));
}

std::vector<std::int64_t> to_shape(std::span<const Dim> dims) {
  std::vector<std::int64_t> shape;
  shape.reserve(dims.size());
  for (const Dim& dim : dims) shape.push_back(dim.is_constant() ? dim.value() : -1);
  return shape;
}

Dim product(std::span<const Dim> dims) {
  // Constants go last, so that they scale the product and do not hide a factor from cancellation.
  Dim constants = 1;
  Dim symbols = 1;
  for (const Dim& dim : dims) {
    Dim& part = dim.is_constant() ? constants : symbols;
    part = part * dim;
  }
  return symbols * constants;
}

Dims unknown_dims(std::size_t rank) {
  Dims dims(rank);
  std::ranges::generate(dims, Dim::unknown);
  return dims;
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (const Dim& dim : dims) {
    if (!text.empty()) text += ", ";
    text += dim.is_constant() ? std::to_string(dim.value()) : "?";
  }
  return "[" + text + "]";
}

}  // namespace sanderling
