#include "base/strings.h"

#include <string>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "base/memory_budget.h"
#include "base/tensor.h"

namespace sanderling {
namespace {

using Strings = std::vector<std::string>;

struct FreeStrings {
  std::shared_ptr<MemoryBudget> budget;
  std::int64_t charged = 0;
  std::int64_t text = 0;

  void charge(std::int64_t bytes) {
    // A budget may be charged only while its Session is at work.
    if (!budget || budget != ScopedBudget::current()) return;
    budget->charge(bytes);
    charged += bytes;
  }
  void refund() {
    if (budget) budget->refund(charged);
    budget = nullptr;
  }
  void operator()(Strings* strings) {
    delete strings;
    refund();
  }
};

}  // namespace

Tensor allocate_strings(Shape shape) {
  const std::shared_ptr<Strings> strings(new Strings(), FreeStrings{ScopedBudget::current()});
  std::get_deleter<FreeStrings>(strings)->charge(byte_count(DType::kString, shape));
  strings->resize(element_count(shape));
  return {TensorView(*strings, std::move(shape)), strings};
}

void set_string(Tensor& strings, std::int64_t index, std::string_view first,
                std::string_view second) {
  std::string& element = strings.mutable_values<std::string>()[index];
  const std::size_t size = first.size() + second.size();
  auto* account = std::get_deleter<FreeStrings>(strings.owner());
  if (account && size > element.capacity()) {
    const auto growth = static_cast<std::int64_t>(size - element.capacity());
    if (growth > kMaxText - account->text)
      fail(ErrorCode::kLimitExceeded, "a tensor's text is above the limit of {} bytes", kMaxText);
    account->charge(growth);
    account->text += growth;
  }
  element.reserve(size);
  element.assign(first).append(second);
}

void stop_counting_strings(const std::shared_ptr<const void>& owner) {
  if (auto* account = std::get_deleter<FreeStrings>(owner)) account->refund();
}

}  // namespace sanderling
