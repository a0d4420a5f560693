#include "formats/tflite/node_definition.h"

#include <protozero/pbf_reader.hpp>

#include "formats/refusals.h"
#include "formats/tflite/flex_buffer.h"

namespace sanderling::tflite {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;

constexpr auto kVarint = protozero::pbf_wire_type::varint;
constexpr auto kDelimited = protozero::pbf_wire_type::length_delimited;

/// The fields that we read, with their wire types.
enum Field : std::uint32_t {
  kNodeAttribute = tag_and_type(5, kDelimited),
  kEntryName = tag_and_type(1, kDelimited),
  kEntryValue = tag_and_type(2, kDelimited),
  kValueList = tag_and_type(1, kDelimited),
  kValueText = tag_and_type(2, kDelimited),
  kValueInteger = tag_and_type(3, kVarint),
  kValueReal = tag_and_type(4, protozero::pbf_wire_type::fixed32),
  kValueBool = tag_and_type(5, kVarint),
  kValueType = tag_and_type(6, kVarint),
  kListInteger = tag_and_type(3, kVarint),
  kListPackedIntegers = tag_and_type(3, kDelimited),
};

Integers read_integer_list(pbf_reader list) {
  Integers values;
  while (list.next()) {
    switch (list.tag_and_type()) {
      case kListInteger: values.push_back(list.get_int64()); break;
      case kListPackedIntegers:
        for (const std::int64_t value : list.get_packed_int64()) values.push_back(value);
        break;
      default: list.skip();
    }
  }
  return values;
}

/// The name and the serialised value.
std::pair<std::string, std::string> read_map_entry(pbf_reader entry) {
  std::pair<std::string, std::string> parts;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case kEntryName: parts.first = entry.get_string(); break;
      case kEntryValue: parts.second = entry.get_string(); break;
      default: entry.skip();
    }
  }
  return parts;
}

}  // namespace

NodeDefinition::NodeDefinition(std::span<const std::byte> options) {
  if (options.empty()) return;
  const std::optional<std::string> message = read_flex_string(options, 1);
  formats::require(message.has_value(), "its options do not hold a TensorFlow node");
  try {
    for (pbf_reader node(*message); node.next();) {
      if (node.tag_and_type() != kNodeAttribute) {
        node.skip();
        continue;
      }
      const auto [name, value] = read_map_entry(node.get_message());
      attributes_[name] = read_attribute(value);
    }
  } catch (const protozero::exception&) {
    fail(ErrorCode::kInvalidModel, "the TensorFlow node in its options is damaged");
  }
}

NodeDefinition::Attribute NodeDefinition::read_attribute(std::string_view message) {
  Attribute attribute;
  for (pbf_reader value(message.data(), message.size()); value.next();) {
    switch (value.tag_and_type()) {
      case kValueList: attribute.integers = read_integer_list(value.get_message()); break;
      case kValueText: attribute.text = value.get_string(); break;
      case kValueInteger:
      case kValueType:
      case kValueBool: attribute.integer = value.get_int64(); break;
      case kValueReal: attribute.real = value.get_float(); break;
      default: value.skip();
    }
  }
  return attribute;
}

const NodeDefinition::Attribute* NodeDefinition::find(std::string_view name) const {
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? nullptr : &found->second;
}

std::string NodeDefinition::text(std::string_view name, std::string_view fallback) const {
  return find(name) ? find(name)->text : std::string(fallback);
}

std::int64_t NodeDefinition::integer(std::string_view name, std::int64_t fallback) const {
  return find(name) ? find(name)->integer : fallback;
}

float NodeDefinition::real(std::string_view name, float fallback) const {
  return find(name) ? find(name)->real : fallback;
}

Integers NodeDefinition::integers(std::string_view name, const Integers& fallback) const {
  return find(name) ? find(name)->integers : fallback;
}

}  // namespace sanderling::tflite
