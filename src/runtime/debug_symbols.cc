#include "runtime/debug_symbols.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/error.h"
#include "base/mapped_file.h"

namespace sanderling {
namespace {

using SymbolJson = nlohmann::json;
using SymbolEntries = std::map<std::string, DebugSymbols::Entry>;

constexpr const char* kExecuTorchPaths = "debugSymbolToOperationPath";
constexpr const char* kExecuTorchHandles = "debugSymbolToHandles";

/// The object under `key`, or an empty one.
const SymbolJson& object_under(const SymbolJson& parent, const char* key) {
  static const SymbolJson empty = SymbolJson::object();
  const auto found = parent.find(key);
  if (found == parent.end()) return empty;
  if (!found->is_object()) fail(ErrorCode::kInvalidFile, "'{}' is not an object", key);
  return *found;
}

std::string symbol_text(const SymbolJson& value, std::string_view key) {
  if (!value.is_string()) fail(ErrorCode::kInvalidFile, "'{}' is not a string", key);
  return value.get<std::string>();
}

std::vector<std::int64_t> read_handles(const SymbolJson& list) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (!list.is_array()) fail(ErrorCode::kInvalidFile, "its handles are not a list");
  std::vector<std::int64_t> handles;
  for (const SymbolJson& handle : list) {
    if (!handle.is_number_integer() ||
        (handle.is_number_unsigned() && handle.get<std::uint64_t>() > kLargest)) {
      fail(ErrorCode::kInvalidFile, "one of its handles is not a 64-bit integer");
    }
    handles.push_back(handle.get<std::int64_t>());
  }
  return handles;
}

DebugSymbols::Entry read_symbol_entry(const SymbolJson& fields) {
  if (fields.is_string()) return {fields.get<std::string>()};
  if (!fields.is_object()) fail(ErrorCode::kInvalidFile, "it is neither a string nor an object");
  DebugSymbols::Entry entry;
  for (const auto& [key, value] : fields.items()) {
    if (key != "symbol" && key != "module" && key != "handles") {
      fail(ErrorCode::kInvalidFile, "unknown key '{}'; there are 'symbol', 'module' and 'handles'",
           key);
    }
    if (value.is_null()) continue;
    if (key == "symbol") entry.symbol = symbol_text(value, key);
    if (key == "module") entry.module = symbol_text(value, key);
    if (key == "handles") entry.handles = read_handles(value);
  }
  return entry;
}

SymbolEntries read_own_symbols(const SymbolJson& document) {
  const auto version = document.find("version");
  const bool has_version = version != document.end() && version->is_number();
  if (has_version && *version != 1)
    fail(ErrorCode::kUnsupported, "version {} is not supported, only 1", version->dump());
  if (has_version && !document.contains("operators"))
    fail(ErrorCode::kInvalidFile, "it has a 'version' and no 'operators'");
  SymbolEntries entries;
  for (const auto& item : (has_version ? object_under(document, "operators") : document).items()) {
    entries[item.key()] = with_context([&] { return read_symbol_entry(item.value()); },
                                       [&] { return fmt::format("entry '{}'", item.key()); });
  }
  return entries;
}

/// An operation is known by its first output, which ends its path and begins its symbol.
std::string output_of_symbol(const std::string& symbol, const SymbolJson& paths) {
  const auto path = paths.find(symbol);
  if (path == paths.end()) return symbol.substr(0, symbol.rfind(':'));
  if (!path->is_array() || path->empty() || !path->back().contains("Output"))
    fail(ErrorCode::kInvalidFile, "its path does not end in an operation with an 'Output'");
  return symbol_text(path->back()["Output"], "Output");
}

SymbolEntries read_executorch_symbols(const SymbolJson& document) {
  const SymbolJson& paths = object_under(document, kExecuTorchPaths);
  const SymbolJson& handles = object_under(document, kExecuTorchHandles);
  SymbolEntries entries;
  for (const SymbolJson* table : {&paths, &handles}) {
    for (const auto& item : table->items()) {
      const auto read = [&] {
        DebugSymbols::Entry& entry = entries[output_of_symbol(item.key(), paths)];
        entry.symbol = item.key();
        if (table == &handles) entry.handles = read_handles(item.value());
      };
      with_context(read, [&] { return fmt::format("symbol '{}'", item.key()); });
    }
  }
  return entries;
}

SymbolEntries parse_symbols(std::span<const std::byte> bytes) {
  constexpr std::size_t kLargestFile = 64 << 20;
  if (bytes.size() > kLargestFile)
    fail(ErrorCode::kLimitExceeded, "it is larger than the limit of 64 MiB");
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  SymbolJson document;
  try {
    document = SymbolJson::parse(text, nullptr, /*allow_exceptions=*/true,
                                 /*ignore_comments=*/true);
  } catch (const SymbolJson::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorCode::kInvalidFile, "it is not JSON in UTF-8 ({:.200})",
         cause.substr(cause.find(' ') + 1));
  }
  if (!document.is_object()) fail(ErrorCode::kInvalidFile, "it is not a JSON object");
  return document.contains(kExecuTorchPaths) || document.contains(kExecuTorchHandles)
             ? read_executorch_symbols(document)
             : read_own_symbols(document);
}

}  // namespace

DebugSymbols::DebugSymbols(const std::filesystem::path& path) {
  if (path.empty()) return;
  entries_ = with_context(
      [&] { return parse_symbols(MappedFile(path).bytes()); },
      [&] { return fmt::format("cannot read the debug symbols in '{}'", path.string()); });
}

SourceOperator DebugSymbols::apply(SourceOperator source) const {
  // A path is the more exact, so it comes last.
  for (const std::string* key : {&source.name, &source.path}) {
    const auto found = entries_.find(*key);
    if (key->empty() || found == entries_.end()) continue;
    const Entry& entry = found->second;
    if (entry.symbol) source.debug_symbol = *entry.symbol;
    if (entry.module) source.module = *entry.module;
    if (!entry.handles.empty()) source.debug_handles = entry.handles;
  }
  return source;
}

}  // namespace sanderling
