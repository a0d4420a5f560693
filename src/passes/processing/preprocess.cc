#include "ops/build.h"
#include "passes/processing/pixel_table.h"
#include "passes/processing/processing.h"

namespace sanderling::passes {

Value* add_preprocess(Builder& builder, const TensorInfo& input, const Metadata& metadata,
                      const Preprocess& options, Recipe& recipe) {
  recipe.input = input.name;
  Settings settings(options, metadata, recipe);
  const ImageInput image = describe_image_input(input, settings);
  Value* x = builder.input(Encoding{DType::kUInt8},
                           {image.has_batch_axis ? input.shape[0] : 1, -1, -1, ops::kColours});
  x->name = "preprocess/pixels";

  builder.begin_source({"preprocess/resize", "Preprocess", "preprocess/resize"});
  x = builder.add(image.resize, {x});
  x->name = "preprocess/resize";

  builder.begin_source({"preprocess/normalize", "Preprocess", "preprocess/normalize"});
  x = builder.add(ops::MapPixels{image.is_bgr},
                  {x, builder.constant(make_pixel_table(image, settings))});
  if (input.quantization)
    x = ops::reinterpret(builder, x, std::make_shared<const Quantization>(*input.quantization));
  if (!image.has_channel_axis) {
    x = ops::squeeze(builder, x, {3});
  } else if (image.channels_first) {
    x = ops::change_layout(builder, x, ops::kToChannelsFirst);
  }
  if (!image.has_batch_axis) x = ops::squeeze(builder, x, {0});
  x->name = input.name;
  return x;
}

}  // namespace sanderling::passes
