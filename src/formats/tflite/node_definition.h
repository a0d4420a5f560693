#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/tensor.h"

namespace sanderling::tflite {

/// The attributes of a Flex operator, whose options hold a TensorFlow NodeDef. Each getter gives
/// the fallback for an attribute that is left out.
class NodeDefinition {
 public:
  /// Throws kInvalidModel if the options are damaged. No options means no attributes.
  explicit NodeDefinition(std::span<const std::byte> options);

  std::string text(std::string_view name, std::string_view fallback) const;
  /// Also for a bool, or TensorFlow's number for a type.
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  float real(std::string_view name, float fallback) const;
  Integers integers(std::string_view name, const Integers& fallback) const;

 private:
  struct Attribute {
    std::string text;
    std::int64_t integer = 0;
    float real = 0;
    Integers integers;
  };

  static Attribute read_attribute(std::string_view message);
  const Attribute* find(std::string_view name) const;

  std::map<std::string, Attribute, std::less<>> attributes_;
};

}  // namespace sanderling::tflite
