// Matrix products, and attention, which is two of them.
#include <algorithm>

#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/kernels/product.h"
#include "backends/vulkan/kernels/rows.h"
#include "base/checked.h"
#include "ops/attention.h"
#include "ops/matmul.h"

namespace sanderling::vulkan {
namespace {

/// What does not depend on how the operands lie.
Product begin_product(Product product, const StepShapes& shapes) {
  const std::int64_t depth = shapes.input(0).back();
  const std::int64_t columns = shapes.output().back();
  product.parameters = {.columns = columns,
                        .depth = depth,
                        .a_row = depth,
                        .a_column = 1,
                        .c_row = columns,
                        .c_column = 1,
                        .bias_column = 1,
                        .scale = 1};
  return product;
}

Kernel matmul_by_weights(const Node& node, const Target& target, Product form) {
  const Value& weights = *node.input(1);
  const Shape shape = to_shape(weights.shape());
  const std::int64_t outer = shape[shape.size() - 2];
  const std::int64_t inner = shape.back();
  const WeightLayout layout = node.op.as<ops::MatMul>()->transpose_b
                                  ? WeightLayout{1, outer, inner, {1, 1, inner}, {0, 0, 1}}
                                  : WeightLayout{1, inner, 1, {1, 1, outer}, {0, 0, inner}};
  form.is_packed = true;
  form.is_half = takes_half(weights, target);
  form.starts = {{}};
  const auto schedule = [=](const StepShapes& shapes) {
    Product product = begin_product(form, shapes);
    product.parameters.rows = element_count(shapes.output()) / layout.columns;
    product.parameters.b_row = layout.row_quads();
    return schedule_product(target.limits, product);
  };
  return {fmt::format("gemm_{}{}", form.is_half ? "f16" : "f32", form.epilogue.suffix()),
          present_operands(node), schedule, pack_weights(weights, layout, form.is_half)};
}

Product batched_product(const Product& form, bool transposes_b, const StepShapes& shapes) {
  Product product = begin_product(form, shapes);
  const Shape output = shapes.output();
  const Shape batch(output.begin(), output.end() - 2);
  glsl::ProductParameters& sizes = product.parameters;
  sizes.rows = output[batch.size()];
  sizes.b_row = transposes_b ? 1 : sizes.columns;
  sizes.b_column = transposes_b ? sizes.depth : 1;
  std::array strides = {ops::broadcast_strides(shapes.input(0), output.size()),
                        ops::broadcast_strides(shapes.input(1), output.size()), strides_of(output)};
  for (Integers& list : strides) list.resize(batch.size());
  require_short_table(element_count(batch), "matrices");
  ops::IndexWalk walk(batch);
  for (std::int64_t left = element_count(batch); left > 0; --left, walk.next())
    product.starts.push_back(
        {walk.offset(strides[0]), walk.offset(strides[1]), walk.offset(strides[2])});
  return product;
}

/// The scores of some queries go to a workspace, their weights to the other, and those to the
/// result.
void add_queries(const Limits& limits, const ops::Attention& attention,
                 const ops::Attention::Layout& layout, bool has_mask, Range queries,
                 Schedule& schedule) {
  using Role = ops::Attention::Role;
  const std::int64_t rows = queries.count;
  Product scores = {.parameters = {.rows = rows,
                                   .columns = layout.keys,
                                   .depth = layout.key_size,
                                   .a_row = layout.row_stride(Role::kQueries),
                                   .a_column = layout.column_stride(Role::kQueries),
                                   .b_row = layout.column_stride(Role::kKeys),
                                   .b_column = layout.row_stride(Role::kKeys),
                                   .c_row = layout.keys,
                                   .c_column = 1,
                                   .bias_row = layout.row_stride(Role::kMask),
                                   .bias_column = layout.column_stride(Role::kMask),
                                   .scale = attention.scale},
                    .c = kWorkspace,
                    .bias = has_mask ? int{Role::kMask} : int{kUnused},
                    .may_use_workspace = false};
  // Its parts may take the scores' place, since those have been read by then.
  Product results = {.parameters = {.rows = rows,
                                    .columns = layout.value_size,
                                    .depth = layout.keys,
                                    .a_row = layout.keys,
                                    .a_column = 1,
                                    .b_row = layout.row_stride(Role::kValues),
                                    .b_column = layout.column_stride(Role::kValues),
                                    .c_row = layout.row_stride(Role::kResult),
                                    .c_column = layout.column_stride(Role::kResult),
                                    .scale = 1},
                     .a = kOtherWorkspace,
                     .b = Role::kValues};
  const std::int64_t matrices = element_count(layout.batch);
  for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
    const auto first_query = [&](Role role) {
      return layout.offset(role, matrix) + queries.first * layout.row_stride(role);
    };
    const std::int64_t own = matrix * rows * layout.keys;
    scores.starts.push_back({first_query(Role::kQueries), layout.offset(Role::kKeys, matrix), own,
                             first_query(Role::kMask)});
    results.starts.push_back(
        {own, layout.offset(Role::kValues, matrix), first_query(Role::kResult)});
  }
  const auto append = [&](Schedule part) {
    std::ranges::move(part.dispatches, std::back_inserter(schedule.dispatches));
    schedule.workspace_words[0] = std::max(schedule.workspace_words[0], part.workspace_words[0]);
  };
  if (layout.keys > 0) {
    append(schedule_product(limits, scores));
    schedule.dispatches.push_back(dispatch_softmax(limits, {kOtherWorkspace, kWorkspace},
                                                   {{matrices * rows, layout.keys}, 1}, 1,
                                                   attention.zeroes_nan));
  }
  append(schedule_product(limits, results));
}

}  // namespace

Kernel lower_matmul(const Node& node, const Target& target) {
  const ops::MatMul& matmul = *node.op.as<ops::MatMul>();
  const Product form = {.bias = node.input(2) ? 2 : kUnused,
                        .epilogue = FusedSteps(matmul.epilogue)};
  const Dims& b = node.input(1)->shape();
  if (node.input(1)->constant() && product(std::span(b).first(b.size() - 2)) == 1)
    return matmul_by_weights(node, target, form);
  return {"matmul_f32" + form.epilogue.suffix(), present_operands(node),
          [=, transposes_b = matmul.transpose_b](const StepShapes& shapes) {
            return schedule_product(target.limits, batched_product(form, transposes_b, shapes));
          }};
}

Kernel lower_attention(const Node& node, const Target& target) {
  constexpr std::int64_t kMostScores = 8 << 20;
  const ops::Attention attention = *node.op.as<ops::Attention>();
  const std::vector<int> operands = present_operands(node);
  const auto schedule = [=](const StepShapes& shapes) {
    std::vector<Shape> inputs;
    for (const int operand : operands) inputs.push_back(shapes.input(operand));
    const ops::Attention::Layout layout = attention.layout(inputs, shapes.output());
    const std::int64_t per_query =
        element_count(layout.batch) * std::max<std::int64_t>(layout.keys, 1);
    const std::int64_t room = std::min(kMostScores, target.limits.most_tensor_bytes / 4);
    const std::int64_t step = std::clamp<std::int64_t>(room / per_query, 1, layout.queries);
    require_short_table(element_count(layout.batch) * divide_up(layout.queries, step), "matrices");
    Schedule all = {.workspace_words = {step * per_query, step * per_query}};
    for (std::int64_t first = 0; first < layout.queries; first += step) {
      add_queries(target.limits, attention, layout, operands.size() > ops::Attention::kMask,
                  {first, std::min(step, layout.queries - first)}, all);
    }
    return all;
  };
  return {"attention_f32", operands, schedule};
}

}  // namespace sanderling::vulkan
