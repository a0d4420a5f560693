/// The side file of LoadOptions::debug_symbols. docs/debug-symbols.md gives its forms.
#pragma once

#include <sanderling/source_operator.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sanderling {

class DebugSymbols {
 public:
  /// What the file says of one operator.
  struct Entry {
    std::optional<std::string> symbol = {};
    std::optional<std::string> module = {};
    std::vector<std::int64_t> handles = {};
  };

  DebugSymbols() = default;
  /// An empty path means no file. Errors name the file.
  explicit DebugSymbols(const std::filesystem::path& path);

  /// Puts what the file says of the operator in the place of what its exporter left.
  SourceOperator apply(SourceOperator source) const;

 private:
  std::map<std::string, Entry> entries_;  // By an operator's name or path.
};

}  // namespace sanderling
