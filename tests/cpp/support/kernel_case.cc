#include "support/kernel_case.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "base/checked.h"
#include "runtime/plan_report.h"
#include "support/run_graph.h"

namespace sanderling::test {
namespace {

Tensor before_guard_page(const Tensor& data) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t size = std::ssize(data.bytes());
  const std::int64_t mapped = round_up(size, page) + page;
  const std::shared_ptr<void> pages(
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      [mapped](void* start) { munmap(start, mapped); });
  std::byte* guard = static_cast<std::byte*>(pages.get()) + mapped - page;
  mprotect(guard, page, PROT_NONE);
  std::memcpy(guard - size, data.bytes().data(), size);
  return {TensorView(data.dtype(), data.shape(), std::span(guard - size, guard)), pages};
}

}  // namespace

KernelCase::KernelCase(int seed) : Random(seed), graph_(new_graph()), builder_(*graph_) {}

Value* KernelCase::input(const Encoding& encoding, const Tensor& data) {
  inputs_.push_back(before_guard_page(data));
  return builder_.input(encoding, data.shape());
}

std::int64_t KernelCase::awkward_size(std::int64_t largest) {
  if (chance()) return between(1, largest);
  const std::int64_t multiple = pick({1, 2, 4, 8, 16, 32, 48, 64, 96, 128});
  return std::clamp<std::int64_t>(multiple + between(-1, 1), 1, largest);
}

Encoding KernelCase::bytes(DType dtype) {
  const auto zero_point =
      static_cast<std::int32_t>(chance(0.8F) ? between(60, 200) : pick({0, 255}));
  // A power of two makes many results exact ties.
  const float scale = chance(0.3F) ? 1.0F / pick({32, 64}) : real(0.01F, 0.03F);
  return Encoding::quantized(dtype, scale, zero_point - (dtype == DType::kInt8 ? 128 : 0));
}

ops::Window KernelCase::window(std::int64_t height, std::int64_t width) {
  using enum ops::Window::Padding;
  ops::Window window = {{{{height}, {width}}},
                        pick({kExplicit, kExplicit, kSameUpper, kSameLower})};
  const bool is_padded = window.padding == kExplicit && chance(0.7F);
  for (ops::WindowAxis& axis : window.axes) {
    axis.stride = pick({1, 1, 1, 2, 2, 3, 7});
    axis.dilation = pick({1, 1, 1, 2});
    axis.pad_before = is_padded ? between(0, axis.size + 1) : 0;
    axis.pad_after = is_padded ? between(0, axis.size + 1) : 0;
  }
  return window;
}

ops::Epilogue KernelCase::epilogue(Encoding product, const Shape& shape,
                                   std::vector<Value*>& inputs) {
  using enum ops::Unary::Function;
  const auto another = [&] { return product.quantization ? bytes() : product; };
  ops::Epilogue steps;
  for (std::int64_t count = between(0, 3); count > 0; --count) {
    if (chance(0.35F)) {
      inputs.push_back(input(another(), shape));
      product = another();
      steps.push_back({ops::AddOperand{static_cast<int>(inputs.size()) - 1}, product});
    } else if (chance(0.6F)) {
      steps.push_back({ops::Unary{kClamp, pick({0.0F, -0.5F}), pick({0.7F, 6.0F})}, product});
    } else {
      product = another();
      steps.push_back({ops::Unary{pick({kHardSwish, kSwish, kTanh, kSin})}, product});
    }
  }
  return steps;
}

void KernelCase::expect_agreement(Value* result, std::string_view kernel, double tolerance) {
  // Tiny results of constants are folded as they are built, which would test nothing.
  ASSERT_EQ(result->constant(), nullptr);
  builder_.output(result);
  const Tensor expected = run_reference(*graph_, inputs_).front();
  const std::span sets = kernels::available_instruction_sets();
  for (const kernels::InstructionSet set : sets.subspan(1)) {
    SCOPED_TRACE(to_string(set));
    const Program program = lower_graph(*graph_, set);
    const std::string chosen = report_steps(program, {}).back().kernel;
    ASSERT_THAT(chosen, testing::StartsWith(std::string(kernel)));
    ASSERT_THAT(chosen, testing::Not(testing::StartsWith("reference")));
    const Tensor actual = run_program(program, inputs_).front();
    ASSERT_TRUE(close(actual, expected, tolerance)) << chosen;
    ASSERT_TRUE(close(run_program(program, inputs_, 3).front(), actual)) << chosen << ", 3 threads";
  }
}

void KernelCase::expect_bfloat16_agreement(Value* result, double tolerance) {
  builder_.output(result);
  const Program program = lower_graph(*graph_, kernels::InstructionSet::kAvx512Bf16, true);
  ASSERT_THAT(report_steps(program, {}).back().kernel, testing::HasSubstr("bf16"));
  const Tensor actual = run_program(program, inputs_).front();
  ASSERT_TRUE(close(actual, run_reference(*graph_, inputs_).front(), tolerance));
  ASSERT_TRUE(close(run_program(program, inputs_, 3).front(), actual));
}

void for_each_seed(int seeds, const std::function<void(KernelCase&)>& check) {
  if (kernels::available_instruction_sets().size() == 1) GTEST_SKIP() << "no SIMD target runs here";
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    KernelCase kernel_case(seed);
    check(kernel_case);
  }
}

}  // namespace sanderling::test
