/// Writes NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "base/stop.h"
#include "io/atomic_file.h"

namespace sanderling::io {

/// Puts each tensor on disk as it comes, and keeps only its name and place. The file appears whole
/// at commit(), or not at all. Errors name the file.
class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path);

  /// A tensor that is refused for its name or type leaves the writer usable.
  void add(const std::string& name, const Tensor& tensor, const Stop& stop);
  void commit(const Stop& stop);

 private:
  void add_entry(const std::string& name, const Tensor& tensor, const Stop& stop);
  void write(std::span<const std::byte> bytes, const Stop& stop);

  std::filesystem::path path_;
  AtomicFile file_;
  std::set<std::string> names_;
  std::string directory_;   // The archive's index, which follows the entries.
  std::uint64_t size_ = 0;  // Written so far.
  bool is_writable_ = true;
};

}  // namespace sanderling::io
