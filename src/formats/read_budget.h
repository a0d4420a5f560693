#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace sanderling::formats {

/// Keeps an import linear in the size of its files. A file can point at one long name or list from
/// any number of places, so each reading of one is charged here.
class ReadBudget {
 public:
  void add_file(std::size_t bytes) { left_ += kReadsPerByte * bytes; }

  void charge(std::size_t bytes) {
    if (bytes > left_) {
      fail(ErrorCode::kLimitExceeded,
           "the model reuses its names, lists or scales beyond the limit of {} times its size",
           kReadsPerByte);
    }
    left_ -= bytes;
  }

  /// For a tensor that is about to be made from a sparse or compressed one, or from a shape alone.
  void charge_dense(std::size_t bytes) {
    if (bytes / kMostGrowth > left_) {
      fail(ErrorCode::kLimitExceeded,
           "its sparse, compressed and state tensors expand beyond the limit of {} times its size",
           kMostGrowth * kReadsPerByte);
    }
    left_ -= bytes / kMostGrowth;
  }

 private:
  static constexpr std::uint64_t kMostGrowth = 16;
  static constexpr std::uint64_t kReadsPerByte = 8;
  std::uint64_t left_ = 16 << 20;
};

}  // namespace sanderling::formats
