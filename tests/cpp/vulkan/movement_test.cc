// copy.comp, gather.comp and resample.comp.
#include <gmock/gmock.h>

#include <numeric>

#include "gpu.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/resize.h"

namespace sanderling::test {
namespace {

Encoding any_type(ShaderCase& c) {
  return {c.pick({DType::kFloat32, DType::kInt32, DType::kInt64, DType::kBool})};
}

int any_axis(ShaderCase& c, const Shape& shape) {
  return static_cast<int>(c.between(0, std::ssize(shape) - 1));
}

TEST(Shaders, Transpose) {
  for_each_case(40, [](ShaderCase& c) {
    const Shape shape = c.shape();
    Permutation order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (int& axis : order) std::swap(axis, order[any_axis(c, shape)]);
    c.expect_shader(c.add(ops::Transpose{order}, {c.input(any_type(c), shape)}), "transpose");
  });
}

TEST(Shaders, Slice) {
  for_each_case(40, [](ShaderCase& c) {
    const Shape shape = c.shape();
    const int axis = any_axis(c, shape);
    const std::int64_t step = c.pick({1, 1, 2, -1, -3});
    c.expect_shader(
        c.add(ops::Slice{}, {c.input(any_type(c), shape), c.list({c.between(0, shape[axis] - 1)}),
                             c.list({step > 0 ? 9999 : -9999}), c.list({axis}), c.list({step})}),
        "slice");
  });
}

TEST(Shaders, Expand) {
  for_each_case(20, [](ShaderCase& c) {
    const Shape shape = c.shape();
    Shape small = shape;
    small[any_axis(c, shape)] = 1;
    c.expect_shader(c.add(ops::Expand{}, {c.input(any_type(c), small), c.list(shape)}), "expand");
  });
}

TEST(Shaders, Concatenation) {
  for_each_case(40, [](ShaderCase& c) {
    Shape shape = c.shape();
    const int axis = any_axis(c, shape);
    const Encoding type = any_type(c);
    std::vector parts = {c.input(type, shape)};
    for (std::int64_t more = c.between(0, 11); more > 0; --more) {
      shape[axis] = c.between(0, 3);
      const Tensor part = c.tensor(type.dtype, shape);
      parts.push_back(c.builder().constant(part));
      if (shape[axis] > 0 && c.chance(0.8F)) parts.back() = c.input(type, part);
    }
    c.expect_shader(c.add(ops::Concat{axis}, parts), "concat");
  });
}

TEST(Shaders, Gather) {
  for_each_case(40, [](ShaderCase& c) {
    const Shape shape = c.shape();
    const int axis = any_axis(c, shape);
    Tensor indices(c.pick({DType::kInt32, DType::kInt64}), c.pick<Shape>({{}, {5}, {2, 3}}));
    Writer writer(indices);
    for (std::int64_t i = 0; i < writer.size(); ++i)
      writer.set_integer(i, c.between(-shape[axis], shape[axis] - 1));
    c.expect_shader(c.add(ops::Gather{axis},
                          {c.input(any_type(c), shape), c.input({indices.dtype()}, indices)}),
                    "gather");
  });
}

TEST(Shaders, GatherReportsAnIndexOutsideItsAxis) {
  for (const std::int64_t index : Integers{3, -4, std::int64_t{1} << 32, INT64_MIN}) {
    ShaderCase c(0);
    Value* x = c.floats({3, 2});
    c.builder().output(
        c.add(ops::Gather{0}, {x, c.input({DType::kInt64}, make_tensor(Integers{1, index}, {2}))}));
    const Program program = lower_for_gpu(c.builder().graph(), shared_gpu());
    EXPECT_THAT([&] { run_program(program, c.inputs()); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(fmt::format(
                    "vulkan:0: gather: index {} is outside an axis of size 3", index))));
  }
}

TEST(Shaders, Pad) {
  using enum ops::Pad::Mode;
  for_each_case(60, [](ShaderCase& c) {
    const Shape shape = c.shape();
    Integers pads(2 * shape.size());
    for (int count = 0; count < 3; ++count) {
      const int axis = any_axis(c, shape);
      pads[axis + (c.chance() ? shape.size() : 0)] = c.between(shape[axis] > 2 ? -1 : 0, 5);
    }
    const ops::Pad pad = {c.pick({kConstant, kConstant, kEdge, kReflect, kSymmetric, kWrap})};
    c.expect_shader(
        c.add(pad, {c.floats(shape), c.list(pads), c.chance() ? c.floats({}) : nullptr}), "pad");
  });
}

TEST(Shaders, Resize) {
  using enum ops::Resize::Coordinates;
  using enum ops::Resize::Rounding;
  for_each_case(60, [](ShaderCase& c) {
    const ops::Resize resize = {
        c.pick({ops::Resize::Mode::kNearest, ops::Resize::Mode::kLinear}),
        c.pick({kAsymmetric, kHalfPixel, kHalfPixelUnlessOne, kHalfPixelUnshifted, kAlignCorners}),
        c.pick({kFloor, kCeil, kHalfDown, kHalfUp}), c.chance()};
    const Shape shape = {c.between(1, 2), c.between(2, 9), c.between(2, 9), c.awkward_size(9)};
    Value* x = c.floats(shape);
    Value* sizes =
        c.list({shape[0], c.between(1, 20), c.between(1, 20), c.chance(0.8F) ? shape[3] : 5});
    Value* scales =
        c.builder().constant(floats({1, c.pick({1.0F, 1.1F, 2.0F}), c.real(0.5F, 3), 1}));
    c.expect_shader(c.chance() ? c.add(resize, {x, sizes}) : c.add(resize, {x, nullptr, scales}),
                    "resize", 1e-6);
  });
}

}  // namespace
}  // namespace sanderling::test
