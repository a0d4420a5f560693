#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/tensor.h"
#include "base/text.h"

namespace sanderling::openvino {

/// The attributes of an XML element. One without a fallback is required, and an empty one counts as
/// left out. Lists are separated by commas.
class Attributes {
 public:
  struct Entry {
    std::string name;
    std::string text;
    mutable bool was_read = false;
  };

  Attributes() = default;
  explicit Attributes(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const std::vector<Entry>& entries() const { return entries_; }
  bool has(std::string_view name) const { return !text(name, "").empty(); }

  std::string_view text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  /// What is beyond float32 becomes infinite.
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  double precise_real(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  Integers integers(std::string_view name, Integers fallback = {}) const;
  std::vector<float> reals(std::string_view name) const;
  /// -1 stands for a size that is open or a range. Nothing if even the rank is open.
  std::optional<Shape> shape(std::string_view name) const;

  /// What a word selects, in any case of letters. The first option is the default.
  template <typename T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> options) const {
    const std::string_view given = text(name, options.begin()->first);
    for (const auto& [spelling, option] : options) {
      if (is_one_of(given, {spelling})) return option;
    }
    fail(ErrorCode::kUnsupported, "{} '{}'", name, given);
  }

  /// Marks attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names) const;
  void refuse_unread() const;

 private:
  std::vector<Entry> entries_;
};

/// A size as a shape or a port spells it.
std::int64_t parse_size(std::string_view text);

}  // namespace sanderling::openvino
