// The kernels of recurrent and dynamically quantised models, and those that index.
#include "ops/along_axis.h"
#include "ops/build.h"
#include "ops/dynamic_range.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/recurrence.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

TEST(Kernels, LstmAndGru) {
  using ops::Recurrence;
  for_each_seed(60, [](KernelCase& c) {
    Recurrence op = {c.pick({Recurrence::Cell::kLstm, Recurrence::Cell::kGruResetAfter}),
                     c.chance(), c.chance()};
    op.memory_limit = c.pick({Recurrence::kNoLimit, 0.5F});
    const std::int64_t units = c.awkward_size(40);
    const std::int64_t batch = c.pick({1, 1, 2, 14});
    const std::int64_t steps = c.between(1, 5);
    const std::int64_t gates = op.gate_count() * units;
    std::vector<Value*> inputs(Recurrence::kMemory + 1);
    inputs[Recurrence::kGates] =
        c.input({}, op.batch_first ? Shape{batch, steps, gates} : Shape{steps, batch, gates});
    inputs[Recurrence::kWeights] = c.builder().constant(c.tensor(DType::kFloat32, {gates, units}));
    if (c.chance())
      inputs[Recurrence::kBias] = c.builder().constant(c.tensor(DType::kFloat32, {gates}));
    if (c.chance()) inputs[Recurrence::kState] = c.input({}, {batch, units});
    if (c.chance() && op.is_lstm()) inputs[Recurrence::kMemory] = c.input({}, {batch, units});
    const std::vector<Value*> outputs = c.builder().add_node(op, inputs);
    c.expect_agreement(outputs[c.between(0, std::ssize(outputs) - 1)],
                       op.is_lstm() ? "lstm" : "gru", 2e-5);
  });
}

TEST(Kernels, QuantizeByRange) {
  for_each_seed(40, [](KernelCase& c) {
    Tensor x = c.tensor(DType::kFloat32, {c.pick({1, 7, 900}), c.awkward_size(70)});
    const float shift = c.pick({0.0F, 0.0F, 2.0F, -2.0F});
    const float scale = c.pick({1.0F, 1.0F, 1.0F, 0.0F});
    for (float& value : x.mutable_values<float>()) value = (value + shift) * scale;
    const std::vector<Value*> outputs =
        c.builder().add_node(ops::QuantizeByRange{}, {c.input({}, x)});
    c.expect_agreement(outputs[c.pick({0, 0, 1, 2})], "quantize_by_range");
  });
}

TEST(Kernels, ScaleSums) {
  for_each_seed(30, [](KernelCase& c) {
    const std::int64_t length = c.awkward_size(70);
    const Encoding integers = {DType::kInt32};
    const std::vector inputs = {c.input(integers, {c.pick({1, 3, 700}), length}),
                                c.input({}, c.chance() ? Shape{length} : Shape()),
                                c.chance() ? c.input(integers, {length}) : nullptr,
                                c.chance() ? c.input({}, {length}) : nullptr};
    c.expect_agreement(c.builder().add(ops::ScaleSums{}, inputs), "scale_sums");
  });
}

TEST(Kernels, ProductOfTwoRunTimeByteOperands) {
  for_each_seed(60, [](KernelCase& c) {
    ops::MatMul op = {c.chance()};
    const Shape shape = {2, c.between(1, 20), c.awkward_size(70)};
    const std::int64_t depth = c.awkward_size(40);
    std::vector inputs = {
        c.input(c.bytes(), {2, shape[1], depth}),
        c.input(c.bytes(c.pick({DType::kUInt8, DType::kInt8})),
                op.transpose_b ? Shape{c.pick({1, 2}), shape[2], depth} : Shape{depth, shape[2]}),
        static_cast<Value*>(nullptr)};
    const Encoding result =
        c.chance(0.2F) ? Encoding{DType::kInt32} : Encoding::quantized(DType::kUInt8, 0.2F, 120);
    if (result.quantization) op.epilogue = c.epilogue(result, shape, inputs);
    c.expect_agreement(c.builder().add(op, inputs, result), "matmul_u8");
  });
}

TEST(Kernels, FindExtreme) {
  for_each_seed(60, [](KernelCase& c) {
    const Encoding encoding = {c.pick({DType::kFloat32, DType::kInt8, DType::kUInt8})};
    Value* x = c.input(encoding, {c.between(1, 5), c.awkward_size(300), c.pick({1, 17, 130})});
    c.expect_agreement(c.builder().add(ops::FindExtreme{c.pick({0, 1, 1, 2}), c.chance()}, {x}),
                       "find_extreme");
  });
}

TEST(Kernels, GatherByConstants) {
  for_each_seed(40, [](KernelCase& c) {
    const Shape shape = {c.between(1, 40), c.between(1, 90), c.pick({1, 4, 19})};
    const int axis = c.pick({0, 1, 2});
    Integers indices(c.between(1, 70));
    for (std::int64_t& index : indices) index = c.between(-shape[axis], shape[axis] - 1);
    Value* x = c.input({c.pick({DType::kFloat32, DType::kUInt8, DType::kFloat16})}, shape);
    c.expect_agreement(c.builder().add(ops::Gather{axis}, {x, ops::integers(c.builder(), indices)}),
                       "gather");
  });
}

}  // namespace
}  // namespace sanderling::test
