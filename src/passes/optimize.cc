#include "passes/optimize.h"

#include <array>

#include "passes/passes.h"

namespace sanderling::passes {
namespace {

constexpr std::array kPasses = {
    simplify,
    widen_halves,
    cancel_transposes,
    simplify,               // Puts constants in their new layout.
    recognize_activations,  // Before a part of one is folded into a bias.
    recognize_norms,
    fold_into_products,  // A bias may stand between a product and its Quantize.
    fold_quantization,
    absorb_weights,
    fold_into_products,  // Now with the constants that were narrow.
    make_unsigned,
    simplify,
    fuse_attention,
    fuse_scaled_sums,
    share_sizes,
};

}  // namespace

void optimize(Graph& graph, const Stop& stop, const Refusal& device) {
  for (const auto pass : kPasses) pass(graph, stop);
  // Last, so that no other pass has to look inside an epilogue.
  fuse_epilogues(graph, stop, device);
}

}  // namespace sanderling::passes
