#include "ops/search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

constexpr std::int64_t kSignBit = std::numeric_limits<std::int64_t>::min();

Tensor allocate_list(std::int64_t length) { return allocate_tensor(DType::kInt64, {length}); }

Tensor list_of_places(EvalContext& context, std::int64_t length) {
  Tensor list = allocate_list(length);
  std::int64_t next = 0;
  for (std::int64_t& place : list.mutable_values<std::int64_t>()) {
    place = next++;
    context.poll();
  }
  return list;
}

/// Stands for each element of operand 0 with an integer in the same order.
class SortKeys {
 public:
  explicit SortKeys(EvalContext& context)
      : x_(context.reader(0)),
        dtype_(context.encoding(0).dtype),
        is_real_(is_float(dtype_) || context.encoding(0).quantization) {
    if (dtype_ == DType::kString) rank_strings(context);
  }

  std::int64_t operator()(std::int64_t index) const {
    if (is_real_) return real_key(x_.real(index));
    if (dtype_ == DType::kString) return ranks_.values<std::int64_t>()[index];
    return dtype_ == DType::kUInt64 ? x_.integer(index) ^ kSignBit : x_.integer(index);
  }

  /// The key of zero, false or the empty string.
  std::int64_t zero() const { return dtype_ == DType::kUInt64 ? kSignBit : 0; }

 private:
  static std::int64_t real_key(double value) {
    if (std::isnan(value)) return std::numeric_limits<std::int64_t>::max();
    const auto bits = std::bit_cast<std::int64_t>(value);
    return bits < 0 ? -(bits ^ kSignBit) : bits;
  }

  void rank_strings(EvalContext& context) {
    const std::span<const std::string> texts = context.input(0).values<std::string>();
    Tensor order = list_of_places(context, x_.size());
    std::ranges::sort(order.mutable_values<std::int64_t>(), [&](std::int64_t a, std::int64_t b) {
      context.poll();
      return texts[a] < texts[b];
    });
    ranks_ = allocate_list(x_.size());
    std::string_view previous;
    std::int64_t rank = 0;
    for (const std::int64_t place : order.values<std::int64_t>()) {
      if (texts[place] != previous) ++rank;
      ranks_.mutable_values<std::int64_t>()[place] = rank;
      previous = texts[place];
      context.poll();
    }
  }

  Reader x_;
  DType dtype_;
  bool is_real_;
  Tensor ranks_;
};

/// For each row of operand 0, the first row that equals it; and all rows in ascending order.
std::pair<Tensor, Tensor> match_rows(EvalContext& context) {
  const std::int64_t rows = context.input(0).shape()[0];
  const std::int64_t width = context.input(0).shape()[1];
  const SortKeys key(context);
  const auto compare = [&](std::int64_t a, std::int64_t b) {
    auto order = std::strong_ordering::equal;
    for (std::int64_t i = 0; i < width && std::is_eq(order); ++i) {
      order = key(a * width + i) <=> key(b * width + i);
      context.poll();
    }
    context.poll();
    return order;
  };
  Tensor order = list_of_places(context, rows);
  std::ranges::sort(order.mutable_values<std::int64_t>(), [&](std::int64_t a, std::int64_t b) {
    const std::strong_ordering result = compare(a, b);
    return std::is_eq(result) ? a < b : std::is_lt(result);
  });
  Tensor leaders = allocate_list(rows);
  std::int64_t leader = -1;
  for (const std::int64_t row : order.values<std::int64_t>()) {
    if (leader < 0 || std::is_neq(compare(leader, row))) leader = row;
    leaders.mutable_values<std::int64_t>()[row] = leader;
  }
  return {leaders, order};
}

}  // namespace

void TopK::infer(InferContext& context) const {
  Dims shape = context.input(0).shape;
  context.require(axis >= 0 && axis < std::ssize(shape), "axis {} is outside the operand", axis);
  const Dims k = context.list(1);
  context.require(k.size() == 1, "k must be one integer");
  if (k[0].is_constant()) {
    const std::int64_t most = shape[axis].is_constant() ? shape[axis].value() : k[0].value();
    context.require(k[0].value() >= 0 && k[0].value() <= most, "k is {}, which axis {} cannot give",
                    k[0].value(), axis);
  }
  shape[axis] = k[0];
  context.add_output({Encoding{DType::kInt64}, std::move(shape)});
}

void TopK::reference(EvalContext& context) const {
  const AxisSplit x(context.input(0).shape(), axis);
  const std::int64_t k = context.output().shape()[axis];
  const SortKeys key(context);
  Tensor key_list = allocate_list(x.length);
  Tensor place_list = allocate_list(x.length);
  const std::span keys = key_list.mutable_values<std::int64_t>();
  const std::span places = place_list.mutable_values<std::int64_t>();
  const auto comes_first = [&](std::int64_t a, std::int64_t b) {
    context.poll();
    return keys[a] == keys[b] ? a < b : (keys[a] > keys[b]) == greatest;
  };
  Writer y(context.output());
  for (std::int64_t line = 0; line < x.outer * x.inner; ++line) {
    const std::int64_t outer = line / x.inner;
    const std::int64_t inner = line % x.inner;
    for (std::int64_t i = 0; i < x.length; ++i) {
      keys[i] = key((outer * x.length + i) * x.inner + inner);
      places[i] = i;
      context.poll();
    }
    std::partial_sort(places.begin(), places.begin() + k, places.end(), comes_first);
    for (std::int64_t i = 0; i < k; ++i) {
      y.set_integer((outer * k + i) * x.inner + inner, places[i]);
      context.poll();
    }
  }
}

void NonZero::infer(InferContext& context) const {
  const Dims shape = {Dim::unknown(), context.input(0).rank()};
  context.add_output({Encoding{DType::kInt64}, shape});
}

void NonZero::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const std::int64_t size = element_count(shape);
  const SortKeys key(context);
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (key(i) != key.zero()) ++count;
    context.poll();
  }
  Tensor rows = allocate_tensor(DType::kInt64, {count, std::ssize(shape)});
  Writer y(rows);
  IndexWalk index(shape);
  for (std::int64_t i = 0, at = 0; i < size && at < y.size(); ++i, index.next()) {
    context.poll();
    if (key(i) == key.zero()) continue;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) y.set_integer(at++, index[axis]);
  }
  context.set_output(0, rows);
}

void Unique::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(x.rank() == 2, "the operand is not a matrix");
  const Encoding places = {DType::kInt64};
  const Dim groups = Dim::unknown();
  for (const Dim& length : {groups, x.shape[0], groups}) context.add_output({places, {length}});
}

void Unique::reference(EvalContext& context) const {
  const auto [leader_list, order] = match_rows(context);
  const std::span leaders = leader_list.values<std::int64_t>();
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < std::ssize(leaders); ++row) {
    if (leaders[row] == row) ++count;
    context.poll();
  }
  std::array results = {allocate_list(count), allocate_list(std::ssize(leaders)),
                        Tensor(DType::kInt64, {count})};
  const std::span firsts = results[0].mutable_values<std::int64_t>();
  const std::span groups = results[1].mutable_values<std::int64_t>();
  const std::span sizes = results[2].mutable_values<std::int64_t>();
  // In either order, a group's first row comes before its others.
  for (std::int64_t i = 0, next = 0; i < std::ssize(leaders); ++i) {
    const std::int64_t row = sorted ? order.values<std::int64_t>()[i] : i;
    if (leaders[row] == row) {
      firsts[next] = row;
      groups[row] = next++;
    }
    groups[row] = groups[leaders[row]];
    ++sizes[groups[row]];
    context.poll();
  }
  for (int i = 0; i < 3; ++i) context.set_output(i, results[i]);
}

}  // namespace sanderling::ops
