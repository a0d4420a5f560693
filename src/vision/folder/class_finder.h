#pragma once

#include <map>
#include <optional>
#include <set>

#include "vision/labels/labels.h"

namespace sanderling::vision {

/// An image whose class is unknown, or is none of the model's.
inline constexpr std::int64_t kNoClass = -1;

/// Trimmed, in lower case, and with spaces for underscores.
std::string loose_form(std::string_view name);

/// Finds a class by its label, a synonym, its WordNet id or its number in the list of labels.
class ClassFinder {
 public:
  ClassFinder(const ClassNames& names, std::int64_t classes);

  /// Ignores case, and tells no underscore from a space. Throws if several classes have the name.
  std::optional<std::int64_t> by_name(std::string_view name) const;
  /// -1 is the background. Throws if the list is not that long.
  std::optional<std::int64_t> by_number(std::string_view number) const;
  bool has_labels() const { return !names_.labels.empty(); }

 private:
  using Index = std::map<std::string, std::set<std::int64_t>>;

  const ClassNames& names_;
  std::int64_t classes_;
  Index exact_;
  Index labels_;
  Index synonyms_;
};

}  // namespace sanderling::vision
