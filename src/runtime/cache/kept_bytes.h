#pragma once

#include <sanderling/model.h>

#include <filesystem>
#include <span>
#include <string>

#include "backends/packer.h"
#include "base/stop.h"

namespace sanderling::cache {

/// An entry that belongs to no model, such as a driver's compiled shaders. It is checked, listed
/// and evicted like any other.
class KeptBytes {
 public:
  KeptBytes(const LoadOptions& options, std::string name);

  /// Empty if the entry is missing or damaged.
  Blob read(const Stop& stop) const;
  /// Does nothing if the folder cannot take it.
  void write(std::span<const std::byte> bytes) const;

 private:
  std::string name_;
  std::uint64_t key_;
  std::filesystem::path path_;
  std::int64_t limit_;
};

}  // namespace sanderling::cache
