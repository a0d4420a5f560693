// Labels in a JSON array or object.
#include <nlohmann/json.hpp>

#include "vision/labels/labels.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

using Json = nlohmann::json;

/// "name", or Keras's ["WordNet id", "name"].
Label read_label(const Json& entry, std::string_view key) {
  if (entry.is_string()) return to_label(entry.get_ref<const std::string&>());
  if (entry.is_array() && entry.size() == 2 && entry[0].is_string() && entry[1].is_string()) {
    const auto& name = entry[1].get_ref<const std::string&>();
    return {short_name(name), entry[0].get<std::string>() + "," + name};
  }
  fail(ErrorCode::kInvalidFile, "entry '{}' is not a name, or a pair of an id and a name", key);
}

/// "7": "hen", or "hen": 7.
NumberedName to_numbered_name(const std::string& key, const Json& value) {
  if (value.is_number_unsigned()) return {value.get<std::size_t>(), to_label(key)};
  const std::optional<std::size_t> number = to_number(key);
  if (!number) fail(ErrorCode::kInvalidFile, "the key '{:.60}' is not a class number", key);
  return {*number, read_label(value, key)};
}

/// Configuration files hold their labels under one of these keys.
const Json& find_list(const Json& document) {
  for (const char* key : {"id2label", "label_names", "labels", "classes", "target_labels_space"}) {
    const auto found = document.find(key);
    if (found != document.end() && found->is_structured()) return *found;
  }
  return document;
}

Json parse(std::string_view text) {
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail(ErrorCode::kInvalidFile, "it is not valid JSON ({:.200})",
         reason.substr(reason.find(' ') + 1));
  }
}

}  // namespace

Labels parse_json_labels(std::string_view text) {
  const Json document = parse(text);
  const Json& list = find_list(document);
  std::vector<NumberedName> entries;
  for (const auto& [key, value] : list.items()) {
    entries.push_back(list.is_array() ? NumberedName{entries.size(), read_label(value, key)}
                                      : to_numbered_name(key, value));
  }
  return sort_by_number(std::move(entries));
}

}  // namespace sanderling::vision
