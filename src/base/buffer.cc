#include "base/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"

namespace sanderling {
namespace {

constexpr std::int64_t kHugePage = 2 << 20;

std::int64_t physical_memory() {
  static const std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace

Buffer::Buffer(std::int64_t size) : size_(size) {
  // An overcommitting kernel would grant more than it has, and kill the host on first touch.
  const bool possible = size >= 0 && size < physical_memory();
  const std::int64_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (!possible || posix_memalign(&memory, alignment, std::max<std::int64_t>(size, 1)) != 0) {
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  data_.reset(static_cast<std::byte*>(memory));
  if (size >= kHugePage) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void Buffer::reserve(std::int64_t size) {
  if (size <= size_ && data_) return;
  *this = Buffer();  // Free first, so that the two never exist together.
  *this = Buffer(size);
}

void Buffer::Free::operator()(std::byte* data) const { std::free(data); }

}  // namespace sanderling
