#include "formats/coreml/message.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "formats/refusals.h"

namespace sanderling::coreml {
namespace {

using Field = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;
using Bytes = std::span<const std::byte>;

Field fields_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Calls `read` with a copy of the reader at each field.
template <typename Read>
void walk(Bytes bytes, const Read& read) {
  try {
    for (Field field = fields_of(bytes); field.next(); field.skip()) read(Field(field));
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorCode::kInvalidModel,
         "the Core ML model is truncated or damaged: it ends inside a field");
  } catch (const protozero::exception& error) {
    fail(ErrorCode::kInvalidModel, "the Core ML model is damaged: {}", error.what());
  }
}

/// protozero asserts that a field is read as its wire type.
Field& expect(Field& field, Wire wire) {
  formats::require(field.wire_type() == wire,
                   "the Core ML model is damaged: field {} has the wrong type", field.tag());
  return field;
}

Bytes contents_of(Field& field) {
  const protozero::data_view view = expect(field, Wire::length_delimited).get_view();
  return std::as_bytes(std::span(view.data(), view.size()));
}

}  // namespace

bool Message::has(Number number) const {
  bool is_found = false;
  walk(bytes_, [&](Field field) { is_found = is_found || field.tag() == number; });
  return is_found;
}

Message::Number Message::choice(Number lowest) const {
  Number found = 0;
  walk(bytes_, [&](Field field) {
    if (found == 0 && field.tag() >= lowest) found = field.tag();
  });
  return found;
}

std::int64_t Message::integer(Number number) const {
  std::int64_t value = 0;
  walk(bytes_, [&](Field field) {
    if (field.tag() == number) value = expect(field, Wire::varint).get_int64();
  });
  return value;
}

float Message::real(Number number) const {
  float value = 0;
  walk(bytes_, [&](Field field) {
    if (field.tag() == number) value = expect(field, Wire::fixed32).get_float();
  });
  return value;
}

Bytes Message::bytes(Number number) const {
  Bytes value;
  walk(bytes_, [&](Field field) {
    if (field.tag() == number) value = contents_of(field);
  });
  return value;
}

std::string_view Message::text(Number number) const { return as_text(bytes(number)); }

Integers Message::integers(Number number) const {
  Integers values;
  walk(bytes_, [&](Field field) {
    if (field.tag() != number) return;
    if (field.wire_type() == Wire::length_delimited) {
      for (const std::int64_t value : field.get_packed_int64()) values.push_back(value);
    } else {
      values.push_back(expect(field, Wire::varint).get_int64());
    }
  });
  return values;
}

std::vector<std::string_view> Message::texts(Number number) const {
  std::vector<std::string_view> values;
  for (const Message& each : messages(number)) values.push_back(as_text(each.bytes_));
  return values;
}

std::vector<Message> Message::messages(Number number) const {
  std::vector<Message> values;
  walk(bytes_, [&](Field field) {
    if (field.tag() == number) values.emplace_back(contents_of(field));
  });
  return values;
}

std::map<std::string_view, Message> Message::map(Number number) const {
  std::map<std::string_view, Message> entries;
  for (const Message& entry : messages(number)) entries[entry.text(1)] = entry.message(2);
  return entries;
}

Tensor Message::reals(Number number, DType dtype, const std::shared_ptr<const void>& owner) const {
  const std::size_t width = element_size(dtype);
  std::vector<Bytes> pieces;
  std::size_t total = 0;
  walk(bytes_, [&](Field field) {
    if (field.tag() != number) return;
    if (field.wire_type() == Wire::length_delimited) {
      pieces.push_back(contents_of(field));
    } else {
      const char* start = field.data().data();
      expect(field, width == sizeof(float) ? Wire::fixed32 : Wire::fixed64).skip();
      pieces.push_back(std::as_bytes(std::span(start, width)));
    }
    formats::require(pieces.back().size() % width == 0, "a list of floats ends inside a number");
    total += pieces.back().size();
  });
  const Shape shape = {static_cast<std::int64_t>(total / width)};
  if (pieces.size() == 1) return {TensorView(dtype, shape, pieces[0]), owner};
  Tensor joined = allocate_tensor(dtype, shape);
  auto next = joined.mutable_bytes().begin();
  for (const Bytes piece : pieces) next = std::ranges::copy(piece, next).out;
  return joined;
}

bool looks_like_model(Bytes bytes) {
  // There is no magic number. A version and a description come before the model, whose field has a
  // number from 200 on.
  constexpr std::uint32_t kVersion = protozero::tag_and_type(1U, Wire::varint);
  constexpr std::uint32_t kDescription = protozero::tag_and_type(2U, Wire::length_delimited);
  constexpr std::uint32_t kIsUpdatable = protozero::tag_and_type(10U, Wire::varint);
  // A file that ends before that is told from ONNX, which has the name of its producer in the place
  // of the description, by a first byte that no name has: the tag of an input or a function.
  bool has_version = false;
  bool has_description = false;
  try {
    for (Field field = fields_of(bytes); field.next(); field.skip()) {
      const std::uint32_t tag = field.tag_and_type();
      if (field.tag() >= 200) return has_version && field.wire_type() == Wire::length_delimited;
      if (tag != kVersion && tag != kDescription && tag != kIsUpdatable) return false;
      has_version = has_version || tag == kVersion;
      if (tag != kDescription) continue;
      const char* next = field.data().data();
      const char* end = next + field.data().size();
      protozero::skip_varint(&next, end);
      has_description = next != end && (*next == '\x0A' || *next == '\xA2');
    }
  } catch (const protozero::exception&) {
    return has_version && has_description;
  }
  return has_version && has_description;
}

}  // namespace sanderling::coreml
