/// How importers report faults: a damaged model at once, and all that is unsupported together.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"

namespace sanderling::formats {

/// Throws kInvalidModel unless the condition holds.
template <typename... Arguments>
void require(bool condition, fmt::format_string<const Arguments&...> format,
             const Arguments&... arguments) {
  if (!condition)
    throw_error(ErrorCode::kInvalidModel, format, fmt::make_format_args(arguments...));
}

/// Throws kUnsupported unless the condition holds. The text names what is lacking, such as
/// "mode 'cubic'".
template <typename... Arguments>
void support(bool condition, fmt::format_string<const Arguments&...> format,
             const Arguments&... arguments) {
  if (!condition) throw_error(ErrorCode::kUnsupported, format, fmt::make_format_args(arguments...));
}

/// Collects the unsupported parts of a model. A part has a type, such as "Conv" or "input", and a
/// name.
class Refusals {
 public:
  /// `reason` is empty if the whole type is unsupported.
  void add(const std::string& type, const std::string& name, const std::string& reason = {});

  /// Calls `work`, which imports the part. Returns false if it throws kUnsupported, which is
  /// recorded. Any other Error passes on with the part's name, as kInvalidModel if it was about
  /// shapes or types.
  bool attempt(const std::string& type, const std::string& name, const std::function<void()>& work);

  /// Throws one kUnsupported error that lists everything recorded, if anything was.
  void throw_if_any() const;

 private:
  /// From a type and a reason to names.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups_;
};

}  // namespace sanderling::formats
