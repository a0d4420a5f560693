#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sanderling {

inline constexpr std::int64_t kCacheLine = 64;

/// Uninitialised memory that starts on a cache line. It is charged to the ScopedBudget, if any.
class Buffer {
 public:
  Buffer() = default;
  /// Throws kOutOfMemory, at once if the size is beyond the machine's memory.
  explicit Buffer(std::int64_t size);
  Buffer(Buffer&&) = default;
  Buffer& operator=(Buffer&&) = default;
  ~Buffer() = default;

  std::byte* data() const { return data_.get(); }
  std::int64_t size() const { return data_ ? size_ : 0; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  /// Grows to at least `size`, dropping the contents if it must.
  void reserve(std::int64_t size);

  /// Keeps the memory alive beyond the Buffer.
  std::shared_ptr<const void> owner() const { return data_; }
  /// Whether an owner() is still held. If not, other threads have finished with the memory.
  bool is_shared() const { return owner().use_count() > 2; }
  /// If `owner` is a Buffer's, takes its memory off its budget.
  static void stop_counting(const std::shared_ptr<const void>& owner);

 private:
  std::shared_ptr<std::byte> data_;
  std::int64_t size_ = 0;
};

/// Asks the allocator to give free pages back to the system.
void return_free_pages();

}  // namespace sanderling
