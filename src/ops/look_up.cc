#include "ops/look_up.h"

#include <algorithm>
#include <compare>
#include <numeric>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

std::strong_ordering compare_keys(const TensorView& a, std::int64_t i, const TensorView& b,
                                  std::int64_t j) {
  if (a.dtype() == DType::kString) return a.values<std::string>()[i] <=> b.values<std::string>()[j];
  return load_unaligned<std::int64_t>(a.bytes().data(), i) <=>
         load_unaligned<std::int64_t>(b.bytes().data(), j);
}

}  // namespace

SortedTable::SortedTable(Tensor keys, Tensor values, const Stop& stop)
    : keys_(std::move(keys)), values_(std::move(values)), order_(keys_.size()) {
  if (keys_.dtype() != DType::kString && keys_.dtype() != DType::kInt64) {
    fail(ErrorCode::kUnsupported, "keys of {}", to_string(keys_.dtype()));
  }
  if (keys_.size() != values_.size()) {
    fail(ErrorCode::kWrongShape, "there are {} keys but {} values", keys_.size(), values_.size());
  }
  Poller poller(stop);
  const auto compare = [&](std::int64_t i, std::int64_t j) {
    poller.poll();
    return compare_keys(keys_, i, keys_, j);
  };
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, [&](auto i, auto j) { return std::is_lt(compare(i, j)); });
  const auto repeats =
      std::ranges::unique(order_, [&](auto i, auto j) { return std::is_eq(compare(i, j)); });
  order_.erase(repeats.begin(), repeats.end());
}

std::int64_t SortedTable::find(const TensorView& queries, std::int64_t index) const {
  const auto found = std::ranges::partition_point(order_, [&](std::int64_t place) {
    return std::is_lt(compare_keys(keys_, place, queries, index));
  });
  const bool has_key =
      found != order_.end() && std::is_eq(compare_keys(keys_, *found, queries, index));
  return has_key ? *found : -1;
}

void LookUp::infer(InferContext& context) const {
  const Type& keys = context.input(0);
  const Type& fallback = context.input(1);
  context.require(keys.dtype() == table->keys().dtype(), "the table's keys are {}",
                  to_string(table->keys().dtype()));
  context.require(
      fallback.dtype() == table->values().dtype() && !provably_differ(product(fallback.shape), 1),
      "the default must be one {}", to_string(table->values().dtype()));
  context.add_output({{fallback.dtype()}, keys.shape});
}

void LookUp::reference(EvalContext& context) const {
  constexpr std::int64_t kWorkOfSearch = 32;
  Tensor& y = context.output();
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(y.size()); ++i) {
    const std::int64_t place = table->find(context.input(0), i);
    const Tensor& source = place < 0 ? context.input(1) : table->values();
    copy_elements(source, std::max<std::int64_t>(place, 0), y, i, 1);
    context.poll(kWorkOfSearch);
  }
}

}  // namespace sanderling::ops
