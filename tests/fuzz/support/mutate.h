/// Mutations that keep a file well formed, so that most of them get past the parser.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "support/harness.h"

namespace sanderling::fuzz {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  /// 0 if `count` is.
  std::size_t below(std::size_t count) { return count == 0 ? 0 : engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <typename List>
  const auto& pick(const List& list) {
    return list[below(std::size(list))];
  }
  /// Near `old`, small, or at the edge of a type or a limit.
  std::int64_t integer(std::int64_t old);
  float real();

 private:
  std::minstd_rand engine_;
};

void mutate(std::string& bytes, Syntax syntax, Random& random);

/// libFuzzer's own mutations, which know what the code under test compared.
void mutate_bytes(std::string& bytes);
/// Changes aligned little-endian numbers, which is what FlatBuffers and weights consist of.
void mutate_words(std::string& bytes, Random& random);
/// Changes the numbers, quoted strings and lines of XML, JSON or plain text.
void mutate_text(std::string& text, Random& random);
/// Changes one field, at any depth, with no schema. False unless the bytes are a message.
bool mutate_protobuf(std::string& bytes, Random& random);

/// Notes that `piece` was seen in a place, and gives one of the pieces that have been seen there.
/// That moves operator types and attributes from one input to another.
std::string exchange(std::size_t place, std::string_view piece, Random& random);

}  // namespace sanderling::fuzz
