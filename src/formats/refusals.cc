#include "formats/refusals.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace sanderling::formats {
namespace {

ErrorCode code_at_import(ErrorCode code) {
  switch (code) {
    case ErrorCode::kWrongShape:
    case ErrorCode::kWrongType:
    case ErrorCode::kWrongByteCount:
    case ErrorCode::kInvalidArgument: return ErrorCode::kInvalidModel;
    default: return code;
  }
}

std::string list_names(std::span<const std::string> names) {
  constexpr std::size_t kMostNamed = 20;
  const auto named = names.first(std::min(names.size(), kMostNamed));
  std::string text = fmt::format("'{}'", fmt::join(named, "', '"));
  if (names.size() > kMostNamed) text += fmt::format(" and {} more", names.size() - kMostNamed);
  return text;
}

}  // namespace

void Refusals::add(const std::string& type, const std::string& name, const std::string& reason) {
  groups_[{type, reason}].push_back(name);
}

bool Refusals::attempt(const std::string& type, const std::string& name,
                       const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      fail(code_at_import(error.code()), "{} '{}': {}", type, name, error.what());
    }
    add(type, name, error.what());
    return false;
  }
}

void Refusals::throw_if_any() const {
  if (groups_.empty()) return;
  std::vector<std::string> entries;
  for (const auto& [key, names] : groups_) {
    const auto& [type, reason] = key;
    entries.push_back(fmt::format("{} {}", type, list_names(names)));
    if (!reason.empty()) entries.back() += fmt::format(" ({})", reason);
  }
  const std::string list = fmt::to_string(fmt::join(entries, "; "));
  fail(ErrorCode::kUnsupported, "unsupported operators or features: {}", list);
}

}  // namespace sanderling::formats
