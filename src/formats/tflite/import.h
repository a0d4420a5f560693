#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "formats/tflite/resources.h"

namespace sanderling::tflite {

/// What every import of one file shares. Deferred parts and resized signatures keep it alive.
struct Source {
  Source(ModelBytes model, const Stop& stop);

  ModelBytes bytes;
  bool states_ranks;  ///< See declarations.h.
  Resources resources;
};

/// One pass over a file, at load or later, with budgets of its own.
struct Import {
  Import(std::shared_ptr<const Source> shared, const Stop& stop);

  /// Counts one more import of a subgraph. Calls that fan out would otherwise take for ever.
  void charge_call();

  std::shared_ptr<const Source> source;
  const Stop& stop;
  ModelFile file;
  formats::Refusals refusals;
  /// The subgraphs whose types of operator were checked in place of importing them.
  std::set<std::int64_t> checked_subgraphs;

 private:
  std::int64_t calls_ = 0;
  std::int64_t most_calls_;
};

}  // namespace sanderling::tflite
