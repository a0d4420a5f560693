#include "vision/folder/class_finder.h"

#include "vision/text.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

/// The whole entry, each of its columns, and a WordNet id that stands before a name.
std::vector<std::string_view> synonyms_in(std::string_view entry) {
  constexpr std::size_t kWordNetLength = 9;
  std::vector<std::string_view> synonyms = {entry};
  if (entry.starts_with('n') && entry.size() > kWordNetLength &&
      to_number(entry.substr(1, kWordNetLength - 1))) {
    synonyms.push_back(entry.substr(0, kWordNetLength));
    entry.remove_prefix(kWordNetLength);
    synonyms.push_back(entry);
  }
  while (!entry.empty()) {
    const std::size_t end = std::min(entry.find_first_of(kColumnBreaks), entry.size() - 1) + 1;
    synonyms.push_back(entry.substr(0, end));
    entry.remove_prefix(end);
  }
  return synonyms;
}

}  // namespace

std::string loose_form(std::string_view name) {
  std::string form = lower_case(trim(name));
  std::ranges::replace(form, '_', ' ');
  return form;
}

ClassFinder::ClassFinder(const ClassNames& names, std::int64_t classes)
    : names_(names), classes_(classes) {
  for (std::int64_t index = 0; index < std::ssize(names.labels); ++index) {
    const Label& label = names.labels[index];
    exact_[label.name].insert(index);
    labels_[loose_form(label.name)].insert(index);
    for (const std::string_view synonym : synonyms_in(label.entry))
      synonyms_[loose_form(synonym)].insert(index);
  }
  synonyms_.erase("");
}

std::optional<std::int64_t> ClassFinder::by_name(std::string_view name) const {
  for (const Index* index : {&exact_, &labels_, &synonyms_}) {
    const auto found = index->find(index == &exact_ ? std::string(name) : loose_form(name));
    if (found == index->end()) continue;
    if (found->second.size() == 1) return *found->second.begin();
    fail(ErrorCode::kInvalidFile,
         "classes {} and {} are both called '{:.60}', so use a number or a WordNet id",
         *found->second.begin() - names_.shift, *found->second.rbegin() - names_.shift, name);
  }
  return std::nullopt;
}

std::optional<std::int64_t> ClassFinder::by_number(std::string_view number) const {
  // A spreadsheet may write "7.0".
  if (number.ends_with(".0")) number.remove_suffix(2);
  if (number == "-1") return has_labels() && is_background(names_.labels[0]) ? 0 : kNoClass;
  const std::optional<std::size_t> position = to_number(number);
  if (!position) return std::nullopt;
  const std::int64_t last = classes_ - names_.shift - 1;
  if (std::cmp_greater_equal(*position, names_.first_number) &&
      std::cmp_less_equal(*position, last))
    return static_cast<std::int64_t>(*position) + names_.shift;
  fail(ErrorCode::kInvalidFile, "there is no class {}: {} count from {} to {}", *position,
       has_labels() ? "the labels" : "they", names_.first_number, last);
}

}  // namespace sanderling::vision
