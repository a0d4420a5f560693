// Operators that move between the batch axis and the spatial axes after it.
#include "formats/blocks.h"
#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

Results space_to_batch(Operator& op) {
  const Integers block = formats::constant_integers(op.input(1), "block shape");
  return formats::space_to_batch(op.builder(), op.moved_input(0), block, op.plain_input(2));
}

Results batch_to_space(Operator& op) {
  const Integers block = formats::constant_integers(op.input(1), "block shape");
  return formats::batch_to_space(op.builder(), op.moved_input(0), block, op.plain_input(2));
}

constexpr Rule kRules[] = {
    {"BATCH_TO_SPACE_ND", batch_to_space},
    {"SPACE_TO_BATCH_ND", space_to_batch},
};

}  // namespace

std::span<const Rule> batch_space_rules() { return kRules; }

}  // namespace sanderling::tflite
