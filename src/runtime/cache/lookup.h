#pragma once

#include <sanderling/model.h>

#include <span>
#include <vector>

#include "backends/packer.h"
#include "kernels/instruction_set.h"
#include "runtime/executor.h"

namespace sanderling::cache {

/// One load's dealings with the cache that its options name. With none, it does nothing.
class Lookup {
 public:
  /// `files` is all that the model was read from. The arguments must outlive it.
  Lookup(const LoadOptions& options, kernels::InstructionSet set,
         std::span<const std::span<const std::byte>> files, const Workers& workers,
         const Stop& stop);

  /// For the Packer. Empty on a miss.
  std::vector<Blob> read();
  /// Stores the blobs after a miss, if the folder takes them. The entry is in use while the result
  /// lives.
  std::shared_ptr<const void> finish(std::span<const Blob> blobs, std::string_view model_name);

 private:
  const LoadOptions& options_;
  const Workers& workers_;
  const Stop& stop_;
  std::uint64_t key_ = 0;
  std::filesystem::path path_;
  std::shared_ptr<const void> use_;
  bool is_hit_ = false;
};

}  // namespace sanderling::cache
