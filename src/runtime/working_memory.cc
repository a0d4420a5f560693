#include "runtime/working_memory.h"

#include <algorithm>
#include <vector>

#include "base/strings.h"
#include "graph/graph.h"

namespace sanderling {
namespace {

bool is_idle(const Buffer& buffer) { return !buffer.is_shared(); }

}  // namespace

void RecycledBuffers::take(Tensor& tensor, DType dtype, std::span<const std::int64_t> shape) {
  clear(tensor);
  auto* idle = std::ranges::find_if(
      buffers_, [](const Buffer& buffer) { return buffer.data() && is_idle(buffer); });
  if (idle == buffers_.end()) idle = std::ranges::find_if(buffers_, is_idle);
  if (idle == buffers_.end() || dtype == DType::kString) {
    tensor = allocate_tensor(dtype, Shape(shape.begin(), shape.end()));
    return;
  }
  idle->reserve(byte_count(dtype, shape));
  point(tensor, dtype, shape, idle->data(), idle->owner());
}

void RecycledBuffers::keep_spare(std::int64_t bytes) {
  if (std::ranges::count(buffers_, nullptr, &Buffer::data) < std::ssize(buffers_) - 1) return;
  std::ranges::find(buffers_, nullptr, &Buffer::data)->reserve(bytes);
}

void RecycledBuffers::drop_idle() {
  for (Buffer& buffer : buffers_) {
    if (is_idle(buffer)) buffer = {};
  }
}

void RecycledBuffers::let_go(std::span<const std::byte* const> addresses) {
  for (Buffer& buffer : buffers_) {
    if (std::ranges::binary_search(addresses, buffer.data())) buffer = {};
  }
}

std::int64_t RecycledBuffers::bytes() const {
  std::int64_t total = 0;
  for (const Buffer& buffer : buffers_) total += buffer.size();
  return total;
}

WorkingMemory::WorkingMemory(const SessionOptions& options)
    : budget_(std::make_shared<MemoryBudget>(options.memory_limit, [this] { drop_idle(); })),
      large_tensor_threshold_(options.large_tensor_threshold),
      recycles_(!options.release_dynamic_tensors && options.large_tensor_threshold == 0) {}

WorkingMemory::ArenaLease::ArenaLease(WorkingMemory& memory, std::int64_t bytes) : memory_(memory) {
  memory.arena_.reserve(bytes);
  memory.arena_is_leased_ = true;
}

void WorkingMemory::allocate(const Value& value, Tensor& tensor,
                             std::span<const std::int64_t> shape) {
  if (recycles_) return dynamic_[&value].take(tensor, value.dtype(), shape);
  tensor = allocate_tensor(value.dtype(), Shape(shape.begin(), shape.end()));
}

void WorkingMemory::hand_over(std::span<Tensor* const> results, const Stop& stop) {
  std::vector<const std::byte*> recycled;
  for (const Tensor* result : results) {
    if (result->owner().use_count() == 2) recycled.push_back(result->bytes().data());
  }
  std::ranges::sort(recycled);
  if (!recycled.empty()) {
    for (auto& [value, buffers] : dynamic_) buffers.let_go(recycled);
  }
  for (Tensor* result : results) {
    if (result->owner().use_count() != 1) *result = copy_of(*result, stop);
    Buffer::stop_counting(result->owner());
    stop_counting_strings(result->owner());
  }
}

void WorkingMemory::drop_idle() {
  if (!arena_is_leased_) arena_ = {};
  on_device_ = nullptr;
  for (auto& [value, buffers] : dynamic_) buffers.drop_idle();
}

}  // namespace sanderling
