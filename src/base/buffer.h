#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sanderling {

inline constexpr std::int64_t kCacheLine = 64;

/// Uninitialised memory that starts on a cache line.
class Buffer {
 public:
  Buffer() = default;
  /// Throws kOutOfMemory, at once if the size is beyond the machine's memory.
  explicit Buffer(std::int64_t size);

  std::byte* data() const { return data_.get(); }
  std::int64_t size() const { return size_; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  /// Grows to at least `size`, dropping the contents if it must.
  void reserve(std::int64_t size);

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Free> data_;
  std::int64_t size_ = 0;
};

}  // namespace sanderling
