#include "backends/cpu/lower.h"

#include <array>

#include "backends/cpu/lowerings.h"
#include "ops/along_axis.h"
#include "ops/attention.h"
#include "ops/best_classes.h"
#include "ops/conv.h"
#include "ops/dynamic_range.h"
#include "ops/image.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/norm.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/recurrence.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::cpu {
namespace {

struct Lowering {
  std::string_view op;
  Step (*lower)(const Node& node, const Target& target);
};

/// The first that covers a node takes it.
constexpr auto kLowerings = std::to_array<Lowering>({
    {ops::Attention::kName, lower_attention},
    {ops::BestClasses::kName, lower_best_classes},
    {ops::Binary::kName, lower_binary},
    {ops::Binary::kName, lower_plain_binary},
    {ops::Cast::kName, lower_conversion},
    {ops::Cast::kName, lower_plain_cast},
    {ops::Compare::kName, lower_compare},
    {ops::Concat::kName, lower_concat},
    {ops::Conv::kName, lower_depthwise},
    {ops::Conv::kName, lower_winograd},
    {ops::Conv::kName, lower_conv},
    {ops::Dequantize::kName, lower_conversion},
    {ops::Expand::kName, lower_expand},
    {ops::FindExtreme::kName, lower_find_extreme},
    {ops::FlipSign::kName, lower_conversion},
    {ops::Gather::kName, lower_gather},
    {ops::MapPixels::kName, lower_map_pixels},
    {ops::MatMul::kName, lower_matmul},
    {ops::MatMul::kName, lower_dynamic_matmul},
    {ops::Norm::kName, lower_norm},
    {ops::Pad::kName, lower_pad},
    {ops::Pool::kName, lower_pool},
    {ops::Quantize::kName, lower_conversion},
    {ops::QuantizeByRange::kName, lower_quantize_by_range},
    {ops::Recurrence::kName, lower_recurrence},
    {ops::Reduce::kName, lower_reduce},
    {ops::Resize::kName, lower_resize},
    {ops::ResizeImage::kName, lower_resize_image},
    {ops::ScaleSums::kName, lower_scale_sums},
    {ops::Select::kName, lower_select},
    {ops::Slice::kName, lower_slice},
    {ops::Softmax::kName, lower_softmax},
    {ops::TopK::kName, lower_top_k},
    {ops::Transpose::kName, lower_transpose},
    {ops::Unary::kName, lower_unary},
    {ops::Unary::kName, lower_plain_unary},
});

}  // namespace

Step lower(const Node& node, const Target& target) {
  if (node.op.as<ops::Reshape>() || node.op.as<ops::Reinterpret>()) {
    return {.kernel = "alias", .is_alias = true};
  }
  if (target.set == kernels::InstructionSet::kNone) return {};
  for (const Lowering& lowering : kLowerings) {
    if (lowering.op != node.op.name()) continue;
    if (Step step = lowering.lower(node, target); step.bind) return step;
  }
  return {};
}

}  // namespace sanderling::cpu
