#include "pipeline/json_place.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/error.h"
#include "base/mapped_file.h"

namespace sanderling::pipelines {
namespace {

constexpr std::size_t kLargestFile = std::size_t{4} << 20;
constexpr int kDeepestJson = 16;
constexpr std::size_t kMostKeys = 4096;

}  // namespace

Json read_json(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()),
                              file.bytes().size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail(ErrorCode::kInvalidFile, "it is in UTF-16; save it as UTF-8");
  if (text.size() > kLargestFile)
    fail(ErrorCode::kLimitExceeded, "it has more than the {} bytes of a pipeline file",
         kLargestFile);
  std::vector<std::set<std::string>> keys;  // Of each open object.
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestJson)
      fail(ErrorCode::kLimitExceeded, "it nests over {} deep", kDeepestJson);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event != Json::parse_event_t::key) return true;
    if (!keys.back().insert(parsed.get<std::string>()).second)
      fail(ErrorCode::kInvalidFile, "one object has the key '{}' twice", parsed.get<std::string>());
    if (keys.back().size() > kMostKeys)
      fail(ErrorCode::kLimitExceeded, "an object has more than {} keys", kMostKeys);
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::kInvalidFile, "it is not valid JSON: {:.300}",
         message.substr(message.find(']') + 2));
  }
}

void JsonPlace::refuse(std::string_view cause) const {
  fail(ErrorCode::kInvalidFile, "at {}: {}", place_.empty() ? "the top" : place_, cause);
}

void JsonPlace::expect(bool holds, std::string_view kind) const {
  if (!holds) refuse(fmt::format("expected {}, not {:.60}", kind, value_->dump()));
}

void JsonPlace::allow_keys(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, member] : members()) {
    if (std::ranges::find(keys, key) == keys.end())
      refuse(fmt::format("unknown key '{}'; the keys are {}", key, fmt::join(keys, ", ")));
  }
}

JsonPlace JsonPlace::at(const std::string& key) const {
  const std::optional<JsonPlace> found = find(key);
  if (!found) refuse(fmt::format("the key '{}' is missing", key));
  return *found;
}

std::optional<JsonPlace> JsonPlace::find(const std::string& key) const {
  expect(value_->is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return JsonPlace(*found, place_.empty() ? key : place_ + "." + key);
}

std::vector<std::pair<std::string, JsonPlace>> JsonPlace::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, JsonPlace>> result;
  for (auto each = value_->begin(); each != value_->end(); ++each) {
    result.emplace_back(each.key(),
                        JsonPlace(*each, place_.empty() ? each.key() : place_ + "." + each.key()));
  }
  return result;
}

std::vector<JsonPlace> JsonPlace::elements() const {
  expect(value_->is_array(), "a list");
  std::vector<JsonPlace> result;
  for (const Json& element : *value_)
    result.emplace_back(element, fmt::format("{}[{}]", place_, result.size()));
  return result;
}

std::string JsonPlace::text() const {
  expect(value_->is_string(), "a string");
  return value_->get<std::string>();
}

std::string JsonPlace::name() const {
  expect(!text().empty() && text().find('\0') == std::string::npos, "a name");
  return text();
}

int JsonPlace::count() const {
  expect(value_->is_number_unsigned() && value_->get<std::uint64_t>() <= INT_MAX,
         "a whole number, 0 or more");
  return value_->get<int>();
}

double JsonPlace::number() const {
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

}  // namespace sanderling::pipelines
