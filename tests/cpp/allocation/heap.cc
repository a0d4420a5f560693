#include "allocation/heap.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZER_OWNS_HEAP
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZER_OWNS_HEAP
#endif
#endif

namespace {

std::atomic<std::int64_t> allocations = 0;

#if !defined(SANITIZER_OWNS_HEAP)
// mallinfo would count freed blocks that wait in a thread's cache.
std::atomic<std::int64_t> live_bytes = 0;

std::int64_t usable_size(void* memory) {
  return static_cast<std::int64_t>(malloc_usable_size(memory));
}

void* counted(void* memory) {
  ++allocations;
  live_bytes += usable_size(memory);
  return memory;
}
#endif

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {
#if defined(SANITIZER_OWNS_HEAP)

std::size_t __sanitizer_get_current_allocated_bytes();
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void*, std::size_t),
                                              void (*on_free)(const volatile void*));

#else

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* memory);

// `new` and `delete` call these.
#pragma GCC visibility push(default)
void* malloc(std::size_t size) noexcept { return counted(__libc_malloc(size)); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return counted(__libc_calloc(count, size));
}

void* realloc(void* memory, std::size_t size) noexcept {
  live_bytes -= usable_size(memory);
  return counted(__libc_realloc(memory, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}

void free(void* memory) noexcept {
  live_bytes -= usable_size(memory);
  __libc_free(memory);
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory ? 0 : ENOMEM;
}
#pragma GCC visibility pop

#endif
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace sanderling::test {

std::int64_t allocations_in(const std::function<void()>& action) {
#if defined(SANITIZER_OWNS_HEAP)
  [[maybe_unused]] static const int installed = __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { ++allocations; }, [](const volatile void*) {});
#endif
  const std::int64_t before = allocations;
  action();
  return allocations - before;
}

std::int64_t heap_bytes() {
#if defined(SANITIZER_OWNS_HEAP)
  return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
#else
  return live_bytes;
#endif
}

}  // namespace sanderling::test
