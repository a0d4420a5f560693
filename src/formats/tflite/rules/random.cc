#include "formats/random.h"

#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

using formats::Distribution;

/// Two zeros stand for no seed.
formats::Seed seed_of(const Operator& op) {
  const auto& options = op.options<schema::RandomOptions>();
  if (options.seed() == 0 && options.second_seed() == 0) return std::nullopt;
  constexpr std::uint64_t kLargeOddNumber = 0x9E3779B97F4A7C15;
  return static_cast<std::uint64_t>(options.seed()) * kLargeOddNumber + options.second_seed();
}

template <Distribution Kind>
Results draw(Operator& op) {
  return formats::random(op.builder(), Kind, op.result().dtype, op.plain_input(0), seed_of(op));
}

Results multinomial(Operator& op) {
  Value* classes =
      formats::multinomial(op.builder(), op.real_input(0), op.plain_input(1), seed_of(op));
  return formats::cast(op.builder(), classes, op.result().dtype);
}

constexpr Rule kRules[] = {
    {"MULTINOMIAL", multinomial},
    {"RANDOM_STANDARD_NORMAL", draw<Distribution::kNormal>},
    {"RANDOM_UNIFORM", draw<Distribution::kUniform>},
};

}  // namespace

std::span<const Rule> random_rules() { return kRules; }

}  // namespace sanderling::tflite
