#include <algorithm>
#include <optional>

#include "support/mutate.h"

namespace sanderling::fuzz {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  std::uint64_t tag;
  std::string payload;

  int type() const { return static_cast<int>(tag & 7); }
};

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

/// Empty unless all the bytes are fields.
std::vector<Field> parse(std::string_view bytes) {
  std::vector<Field> fields;
  while (!bytes.empty()) {
    Field field = {take_varint(bytes).value_or(0), {}};
    std::optional<std::uint64_t> size;
    if (field.type() == kFixed32) size = 4;
    if (field.type() == kFixed64) size = 8;
    if (field.type() == kDelimited) size = take_varint(bytes);
    if (std::string_view rest = bytes; field.type() == kVarint && take_varint(rest))
      size = bytes.size() - rest.size();
    if (field.tag < 8 || !size || *size > bytes.size()) return {};
    field.payload = bytes.substr(0, *size);
    bytes.remove_prefix(*size);
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string serialize(const Field& field) {
  const std::string size = field.type() == kDelimited ? varint(field.payload.size()) : "";
  return varint(field.tag) + size + field.payload;
}

/// Changes one of a run of varints. In a packed list, it may also go or be repeated.
void change_varint(std::string& bytes, bool is_list, Random& random) {
  std::vector<std::uint64_t> values;
  for (std::string_view rest = bytes; !rest.empty();)
    values.push_back(take_varint(rest).value_or(0));
  if (values.empty()) values.push_back(0);
  const std::size_t chosen = random.below(values.size());
  const std::size_t copies = is_list && random.one_in(3) ? 2 * random.below(2) : 1;
  if (copies == 1) values[chosen] = random.integer(static_cast<std::int64_t>(values[chosen]));
  bytes.clear();
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t n = i == chosen ? copies : 1; n > 0; --n) bytes += varint(values[i]);
  }
}

bool is_name(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

bool change_message(std::string& bytes, std::size_t place, Random& random);

void change_payload(Field& field, std::size_t place, Random& random) {
  std::string& payload = field.payload;
  if (field.type() == kVarint) return change_varint(payload, /*is_list=*/false, random);
  if (field.type() != kDelimited) return mutate_words(payload, random);
  const std::string other = exchange(place, payload, random);
  if (!is_name(payload) && !random.one_in(16) && change_message(payload, place, random)) return;
  if (random.one_in(8)) return mutate_bytes(payload);
  if (is_name(payload) || random.one_in(4))
    payload = other;
  else if (payload.size() % 4 == 0 && !random.one_in(4))
    mutate_words(payload, random);
  else
    change_varint(payload, /*is_list=*/true, random);
}

/// Larger fields hold more to change, but not in proportion: the largest are weights.
std::size_t choose_field(const std::vector<Field>& fields, Random& random) {
  const std::size_t a = random.below(fields.size());
  const std::size_t b = random.below(fields.size());
  const auto weight = [&](std::size_t i) {
    return is_name(fields[i].payload) ? 0 : fields[i].payload.size();
  };
  return weight(a) >= weight(b) ? a : b;
}

bool change_message(std::string& bytes, std::size_t place, Random& random) {
  std::vector<Field> fields = parse(bytes);
  if (fields.empty()) return false;
  const std::size_t chosen = choose_field(fields, random);
  Field& field = fields[chosen];
  const std::string old = serialize(field);
  const std::string sibling = exchange(~place, old, random);
  const std::string choices[] = {"", old + old, old + sibling, sibling};
  const bool keeps_field = !random.one_in(10);
  if (keeps_field) change_payload(field, place * 1021 + field.tag, random);
  const std::string changed = keeps_field ? serialize(field) : random.pick(choices);
  bytes.clear();
  for (std::size_t i = 0; i < fields.size(); ++i)
    bytes += i == chosen ? changed : serialize(fields[i]);
  return true;
}

}  // namespace

bool mutate_protobuf(std::string& bytes, Random& random) {
  return change_message(bytes, 1, random);
}

}  // namespace sanderling::fuzz
