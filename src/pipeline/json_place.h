/// A value in a JSON file, which says where it is when it is not what was expected.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sanderling::pipelines {

using Json = nlohmann::ordered_json;

/// Throws kInvalidFile with the line and column, or for a key that an object has twice.
Json read_json(const std::filesystem::path& path);

/// Its failures are kInvalidFile. The value must outlive it.
class JsonPlace {
 public:
  explicit JsonPlace(const Json& value, std::string place = {})
      : value_(&value), place_(std::move(place)) {}

  const Json& value() const { return *value_; }
  [[noreturn]] void refuse(std::string_view cause) const;

  /// It must be an object with no other keys.
  void allow_keys(std::initializer_list<std::string_view> keys) const;
  JsonPlace at(const std::string& key) const;
  /// Nothing if the key is missing or its value is null.
  std::optional<JsonPlace> find(const std::string& key) const;
  std::vector<std::pair<std::string, JsonPlace>> members() const;
  std::vector<JsonPlace> elements() const;

  std::string text() const;
  /// Text that is not empty.
  std::string name() const;
  /// A whole number, 0 or more.
  int count() const;
  double number() const;

 private:
  void expect(bool holds, std::string_view kind) const;

  const Json* value_;
  std::string place_;  // Such as "stages.decode.inputs".
};

}  // namespace sanderling::pipelines
