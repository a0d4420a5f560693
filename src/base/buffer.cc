#include "base/buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"
#include "base/memory_budget.h"

namespace sanderling {
namespace {

constexpr std::int64_t kHugePage = 2 << 20;

std::int64_t physical_memory() {
  static const std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return bytes;
}

struct Free {
  std::shared_ptr<MemoryBudget> budget;
  std::int64_t size;
  void* block = nullptr;

  void refund() {
    if (budget) budget->refund(size);
    budget = nullptr;
  }
  void operator()(std::byte* /*data*/) {
    std::free(block);
    refund();
  }
};

}  // namespace

Buffer::Buffer(std::int64_t size) : size_(size) {
  Free free{ScopedBudget::current(), size};
  if (free.budget) free.budget->charge(size);
  // An overcommitting kernel would grant more than it has, and kill the host on first touch.
  const bool possible = size >= 0 && size < physical_memory();
  const std::int64_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  // glibc recycles a large block from malloc, but maps a large aligned one afresh each time.
  std::size_t room = std::max<std::int64_t>(size, 1);
  if (possible && alignment == kHugePage) free.block = std::malloc(room += kHugePage);
  if (possible && alignment != kHugePage && posix_memalign(&free.block, alignment, room) != 0)
    free.block = nullptr;
  void* memory = free.block;
  if (memory == nullptr || std::align(alignment, size, memory, room) == nullptr) {
    free.refund();
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  data_.reset(static_cast<std::byte*>(memory), std::move(free));
  if (size >= kHugePage) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void Buffer::reserve(std::int64_t size) {
  if (size <= size_ && data_) return;
  *this = Buffer();  // Free first, so that the two never exist together.
  *this = Buffer(size);
}

void Buffer::stop_counting(const std::shared_ptr<const void>& owner) {
  if (Free* free = std::get_deleter<Free>(owner)) free->refund();
}

void return_free_pages() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace sanderling
