#include "support/mutate.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <limits>
#include <unordered_map>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace sanderling::fuzz {
namespace {

template <typename Word>
Word word_at(const std::string& bytes, std::size_t index) {
  Word word;
  std::memcpy(&word, &bytes[index * sizeof(Word)], sizeof(Word));
  return word;
}

/// Sometimes changes the word's equals too, so that sizes that must agree still do.
template <typename Word>
void change_word(std::string& bytes, Random& random, bool is_real = false) {
  const std::size_t count = bytes.size() / sizeof(Word);
  if (count == 0) return;
  const std::size_t chosen = random.below(count);
  const Word old = word_at<Word>(bytes, chosen);
  const auto word =
      static_cast<Word>(is_real ? std::bit_cast<std::int32_t>(random.real()) : random.integer(old));
  const bool changes_equals = random.one_in(6);
  for (std::size_t i = 0; i < count; ++i) {
    if (i == chosen || (changes_equals && word_at<Word>(bytes, i) == old && !random.one_in(4)))
      std::memcpy(&bytes[i * sizeof(Word)], &word, sizeof(Word));
  }
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

void change_number(std::string& text, Random& random) {
  std::vector<std::pair<std::size_t, std::string>> numbers;
  for (std::size_t at = 0, end = 0; at < text.size(); at = std::max(end, at + 1)) {
    if (!is_digit(text[at]) && text[at] != '-') continue;
    end = std::min(text.find_first_not_of("0123456789.", at + 1), text.size());
    // These link XML layers, or are part of a name.
    const std::string_view before = std::string_view(text).substr(0, at);
    const bool is_link = before.ends_with("id=\"") || before.ends_with("layer=\"") ||
                         before.ends_with("port=\"") || before.ends_with('_') ||
                         (at > 0 && std::isalpha(static_cast<unsigned char>(text[at - 1])) != 0);
    if (!is_link || random.one_in(10)) numbers.emplace_back(at, text.substr(at, end - at));
  }
  if (numbers.empty()) return;
  const auto [chosen, old] = random.pick(numbers);
  std::string number = random.one_in(8)
                           ? std::to_string(random.real())
                           : std::to_string(random.integer(std::strtoll(old.c_str(), nullptr, 10)));
  if (random.one_in(10)) number = old + ", " + number;
  const bool changes_equals = random.one_in(3);
  std::ranges::reverse(numbers);
  for (const auto& [at, digits] : numbers) {
    if (at == chosen || (changes_equals && digits == old)) text.replace(at, old.size(), number);
  }
}

void change_quoted(std::string& text, Random& random) {
  std::vector<std::size_t> quotes;
  for (std::size_t at = text.find('"'); at != text.npos; at = text.find('"', at + 1))
    quotes.push_back(at);
  if (quotes.size() < 2) return;
  const std::size_t chosen = random.below(quotes.size() / 2);
  for (std::size_t i = 0; i < quotes.size() / 2; ++i) {
    const std::size_t start = quotes[2 * i] + 1;
    const std::size_t size = quotes[2 * i + 1] - start;
    const std::size_t key = start - std::min<std::size_t>(start, 6);
    const std::size_t place = std::hash<std::string>()(text.substr(key, start - key));
    const std::string other = exchange(place, std::string_view(text).substr(start, size), random);
    if (i != chosen) continue;
    text.replace(start, size, random.one_in(10) ? "" : other);
    return;
  }
}

void change_line(std::string& text, Random& random) {
  const std::size_t start = text.rfind('\n', random.below(text.size())) + 1;
  const std::size_t size = std::min(text.find('\n', start), text.size() - 1) + 1 - start;
  const std::string line = text.substr(start, size);
  const std::string other = exchange(std::hash<std::string>()(line.substr(0, 8)), line, random);
  const std::string choices[] = {"", line + line, other, line + other};
  text.replace(start, size, random.pick(choices));
}

}  // namespace

std::int64_t Random::integer(std::int64_t old) {
  constexpr int kPowers[] = {7, 8, 12, 15, 16, 20, 24, 28, 30, 31, 32, 35, 36, 40, 62, 63, 63};
  const auto bits = static_cast<std::uint64_t>(old);
  const std::uint64_t edge = (std::uint64_t{1} << pick(kPowers)) - below(2);
  const std::uint64_t choices[] = {0,        1,          ~std::uint64_t{0}, bits + 1, bits - 1,
                                   bits * 2, below(20),  below(10) - 5,     edge,     edge,
                                   0 - edge, below(256), below(8)};
  return static_cast<std::int64_t>(pick(choices));
}

float Random::real() {
  using Limits = std::numeric_limits<float>;
  constexpr float kValues[] = {0,
                               1,
                               0.5F,
                               2,
                               1e-3F,
                               1e4F,
                               3e9F,
                               1e19F,
                               1e-10F,
                               1e-42F,
                               Limits::max(),
                               Limits::infinity(),
                               Limits::quiet_NaN()};
  return one_in(4) ? -pick(kValues) : pick(kValues);
}

std::string exchange(std::size_t place, std::string_view piece, Random& random) {
  constexpr std::size_t kMostPlaces = 4096;
  constexpr std::size_t kMostPieces = 256;
  constexpr std::size_t kLongestPiece = 256;
  static std::unordered_map<std::size_t, std::vector<std::string>> seen;
  if (seen.size() > kMostPlaces) seen.clear();
  std::vector<std::string>& pieces = seen[place];
  if (piece.size() <= kLongestPiece && std::ranges::find(pieces, piece) == pieces.end()) {
    if (pieces.size() < kMostPieces)
      pieces.emplace_back(piece);
    else
      pieces[random.below(kMostPieces)] = piece;
  }
  return pieces.empty() ? std::string(piece) : random.pick(pieces);
}

void mutate_bytes(std::string& bytes) {
  constexpr std::size_t kMostGrowth = 32;
  const std::size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate_words(std::string& bytes, Random& random) {
  switch (random.below(8)) {
    case 0: return change_word<std::int8_t>(bytes, random);
    case 1: return change_word<std::int16_t>(bytes, random);
    case 2: return change_word<std::int64_t>(bytes, random);
    case 3: return change_word<std::int32_t>(bytes, random, /*is_real=*/true);
    default: return change_word<std::int32_t>(bytes, random);
  }
}

void mutate_text(std::string& text, Random& random) {
  if (text.empty()) return mutate_bytes(text);
  switch (random.below(4)) {
    case 0: return change_line(text, random);
    case 1: return change_quoted(text, random);
    default: return change_number(text, random);
  }
}

void mutate(std::string& bytes, Syntax syntax, Random& random) {
  if (syntax == Syntax::kAny) {
    const bool is_flat = bytes.find("TFL3") == 4;
    syntax = is_flat ? Syntax::kWords : bytes.starts_with('\b') ? Syntax::kProtobuf : Syntax::kText;
    if (random.one_in(3)) syntax = Syntax::kBytes;
  }
  if (syntax == Syntax::kBytes || random.one_in(10)) return mutate_bytes(bytes);
  if (syntax == Syntax::kText) return mutate_text(bytes, random);
  if (syntax == Syntax::kWords || !mutate_protobuf(bytes, random)) mutate_words(bytes, random);
}

}  // namespace sanderling::fuzz
