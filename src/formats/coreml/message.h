#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace sanderling::coreml {

/// A protobuf message, read by field number. It only points at its bytes, and each question walks
/// them. A field that is absent is zero or empty; damage throws kInvalidModel.
class Message {
 public:
  using Number = std::uint32_t;

  Message() = default;
  explicit Message(std::span<const std::byte> bytes) : bytes_(bytes) {}

  bool has(Number number) const;
  /// The number of the first field from `lowest` on, or 0. It tells which member of a oneof is set.
  Number choice(Number lowest = 1) const;

  std::int64_t integer(Number number) const;
  bool flag(Number number) const { return integer(number) != 0; }
  float real(Number number) const;
  std::span<const std::byte> bytes(Number number) const;
  std::string_view text(Number number) const;
  Message message(Number number) const { return Message(bytes(number)); }

  Integers integers(Number number) const;
  std::vector<std::string_view> texts(Number number) const;
  std::vector<Message> messages(Number number) const;
  /// A map from strings to messages.
  std::map<std::string_view, Message> map(Number number) const;
  /// A list of float32 or float64. It points into the message if it lies there in one piece.
  Tensor reals(Number number, DType dtype, const std::shared_ptr<const void>& owner) const;

 private:
  std::span<const std::byte> bytes_;
};

/// Whether the bytes begin as a Core ML model does.
bool looks_like_model(std::span<const std::byte> bytes);

}  // namespace sanderling::coreml
