/// Watches the heap of every thread. That replaces malloc, so these tests have their own program.
#pragma once

#include <cstdint>
#include <functional>

namespace sanderling::test {

/// How often `action` allocates, through `new`, malloc or any of their relatives.
std::int64_t allocations_in(const std::function<void()>& action);
/// Bytes allocated and not yet freed.
std::int64_t heap_bytes();

}  // namespace sanderling::test
