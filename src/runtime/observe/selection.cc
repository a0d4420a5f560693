#include "runtime/observe/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>

#include "runtime/observe/segment.h"

namespace sanderling {
namespace {

/// Brackets and backslashes are common in names, so they stand for themselves.
std::string escape_all_but_wildcards(const std::string& pattern) {
  std::string escaped;
  for (const char character : pattern) {
    if (character == '[' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return escaped;
}

}  // namespace

Selection::Selection(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {
  std::ranges::sort(patterns_);
  patterns_.erase(std::unique(patterns_.begin(), patterns_.end()), patterns_.end());
  for (std::size_t place = 0; place < patterns_.size(); ++place) {
    literals_[patterns_[place]] = place;
    if (patterns_[place].find_first_of("*?") != std::string::npos)
      globs_[place] = escape_all_but_wildcards(patterns_[place]);
  }
}

std::vector<std::size_t> Selection::match(const Graph& imported, const Value& value) const {
  if (value.name.empty() || value.type().kind != ValueKind::kTensor) return {};
  std::vector names = {&value.name};
  if (const SourceOperator* source = source_of(imported, value))
    names.insert(names.end(), {&source->name, &source->path});
  const bool is_weight = !value.producer && !value.is_input;
  std::vector<std::size_t> places;
  for (const std::string* name : names)
    std::ranges::copy(match(*name, is_weight), std::back_inserter(places));
  return places;
}

std::vector<std::size_t> Selection::match(const std::string& name, bool is_weight) const {
  std::vector<std::size_t> places;
  if (const auto found = literals_.find(name); found != literals_.end())
    places.push_back(found->second);
  for (const auto& [place, glob] : globs_) {
    if (!is_weight && fnmatch(glob.c_str(), name.c_str(), 0) == 0) places.push_back(place);
  }
  return places;
}

}  // namespace sanderling
