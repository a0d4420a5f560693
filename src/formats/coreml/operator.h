#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <variant>

#include "formats/coreml/block_importer.h"

namespace sanderling::coreml {

/// One operation or layer of the file, as a rule sees it. An argument that the rule neither reads
/// nor ignores refuses the operation, so none can be overlooked.
class Operator {
 public:
  using Arguments = std::map<std::string_view, Values>;

  Operator(BlockImporter& scope, const Operation& operation, Arguments arguments)
      : scope_(scope), operation_(operation), arguments_(std::move(arguments)) {}

  /// The importer of the block that holds the operation.
  BlockImporter& scope() const { return scope_; }
  const Operation& operation() const { return operation_; }
  Builder& builder() const { return scope_.builder(); }
  /// The shape that the file declares for the first output, or null.
  const Shape* declared_shape() const;

  bool has(std::string_view name) const { return arguments_.contains(name); }
  /// Integers are plain integers. Throws if it is missing.
  Value* input(std::string_view name = "x");
  /// Null if left out.
  Value* optional_input(std::string_view name) { return has(name) ? input(name) : nullptr; }
  /// For a parameter that takes any number of values.
  Values inputs(std::string_view name);
  /// The operand with whatever quantisation its producer gave it.
  Value* encoded_input(std::string_view name);

  /// These read constants. One without a fallback is required.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  float real(std::string_view name, std::optional<float> fallback = {});
  /// In lower case.
  std::string text(std::string_view name, std::string_view fallback);
  /// Booleans count as integers.
  Integers integers(std::string_view name, std::optional<Integers> fallback = {});
  /// The argument "axis", made non-negative for a tensor of this rank.
  int axis(int rank, std::optional<std::int64_t> fallback = {});
  /// What a text selects. The first option is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string given = text(name, options.begin()->first);
    for (const auto& [spelling, option] : options) {
      if (spelling == given) return option;
    }
    fail(ErrorCode::kUnsupported, "{} '{}'", name, given);
  }

  /// Marks arguments that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names) { read_.insert(names); }
  void refuse_unread_arguments() const;

  /// An argument of call(). A null value is one left out.
  struct Given {
    std::string_view name;
    std::variant<Value*, Values, std::int64_t, float, std::string_view, Integers> value;
  };
  /// Adds an ML Program operation in the name of this one, which is how most layers are imported.
  Values call_for_all(std::string_view type, std::initializer_list<Given> arguments) const;
  Value* call(std::string_view type, std::initializer_list<Given> arguments) const {
    return call_for_all(type, arguments).at(0);
  }

 private:
  const Values& find(std::string_view name);
  /// The one element of a constant.
  const Tensor& single(std::string_view name);

  BlockImporter& scope_;
  const Operation& operation_;
  Arguments arguments_;
  std::set<std::string_view> read_;
};

}  // namespace sanderling::coreml
