#include "ops/image.h"

#include <cmath>

#include "ops/best_classes.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

using ops::ResizeImage;

Value* random_images(KernelCase& c, std::int64_t longest) {
  return c.input(Encoding{DType::kUInt8},
                 {c.between(1, 2), c.between(1, longest), c.awkward_size(longest), 3});
}

TEST(Kernels, ResizeImage) {
  for_each_seed(200, [](KernelCase& c) {
    ResizeImage op = {.size = {c.between(1, 40), c.awkward_size(70)}};
    op.frame = {op.size[0] + c.between(0, 1) * 5, op.size[1] + c.between(0, 1) * 7};
    op.mode = static_cast<ResizeImage::Mode>(c.between(0, 3));
    op.interpolation = static_cast<ResizeImage::Interpolation>(c.between(0, 2));
    op.like = static_cast<ResizeImage::Library>(c.between(0, 1));
    op.pad_value = 114;
    c.expect_agreement(c.builder().add(op, {random_images(c, 150)}), "resize_image");
  });
}

TEST(Kernels, MapPixels) {
  for_each_seed(40, [](KernelCase& c) {
    const Tensor table =
        c.tensor(c.pick({DType::kFloat32, DType::kInt8}), {c.chance() ? 1 : 3, ops::kLevels});
    c.expect_agreement(c.builder().add(ops::MapPixels{c.chance()},
                                       {random_images(c, 70), c.builder().constant(table)}),
                       "map_pixels");
  });
}

TEST(Kernels, BestClasses) {
  for_each_seed(60, [](KernelCase& c) {
    const Shape shape = {c.between(1, 3), c.awkward_size(1200)};
    Tensor ranks = c.tensor(DType::kFloat32, shape);
    for (float& rank : ranks.mutable_values<float>())
      rank = c.chance(0.002F) ? std::nanf("") : std::round(rank * 20);
    const ops::BestClasses op = {c.chance() ? std::min<std::int64_t>(5, shape[1])
                                            : c.between(1, shape[1])};
    c.expect_agreement(
        c.builder().add_node(op, {c.input({}, ranks), c.input({}, shape)})[c.between(0, 1)], "");
  });
}

}  // namespace
}  // namespace sanderling::test
