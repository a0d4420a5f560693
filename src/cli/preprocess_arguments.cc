#include "cli/preprocess_arguments.h"

#include <algorithm>

#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {

std::vector<Argument> PreprocessArguments::after(std::vector<Argument> own,
                                                 const std::string& suffix) {
  suffix_ = suffix;
  for (Argument argument : std::initializer_list<Argument>{
           {"--preset", &values_.preset, "NAME", "torchvision, keras (or inception) or raw"},
           {"--config", &config_file_, "FILE", "A preprocessor_config.json, or timm's config.json"},
           {"--mean", &mean_, "R,G,B", "Subtracted from pixels, which are 0 to 255"},
           {"--std", &std_, "R,G,B", "Divides pixels, after the mean is subtracted"},
           {"--resize", &values_.resize, "MODE", "stretch, crop, fit or letterbox"},
           {"--crop-fraction", &crop_fraction_, "SHARE",
            "How much of the centre is kept, such as 0.875"},
           {"--interpolation", &values_.interpolation, "NAME", "nearest, bilinear or bicubic"},
           {"--resize-like", &values_.resize_like, "LIBRARY", "Whose arithmetic: pillow or opencv"},
           {"--pad-value", &values_.pad_value, "LEVEL", "Around an image that is left smaller"},
           {"--size", &size_, "WxH", "For a model that takes any size"},
           {"--channel-order", &values_.channel_order, "ORDER", "What the model takes: RGB or BGR"},
           {"--layout", &values_.layout, "LAYOUT", "Of the model's input: NCHW or NHWC"}}) {
    if (!suffix.empty()) argument.help = fmt::format("{}, for that model alone", argument.name);
    argument.name += suffix;
    own.push_back(std::move(argument));
  }
  return own;
}

Preprocess PreprocessArguments::parse() const {
  Preprocess values = values_;
  values.config_file = config_file_;
  values.mean = parse_numbers("--mean" + suffix_, mean_);
  values.std = parse_numbers("--std" + suffix_, std_);
  values.crop_fraction = parse_real("--crop-fraction" + suffix_, crop_fraction_);
  if (size_.empty()) return values;
  const Shape sides = parse_shape("--size" + suffix_, size_);
  if (sides.empty() || sides.size() > 2 || std::ranges::max(sides) > INT32_MAX)
    refuse("--size{} takes a width and a height, such as 320x240, not '{}'", suffix_, size_);
  values.width = static_cast<int>(sides.front());
  values.height = static_cast<int>(sides.back());
  return values;
}

Preprocess PreprocessArguments::parse_over(const PreprocessArguments& shared) const {
  const Preprocess base = shared.parse();
  Preprocess values = parse();
  const auto inherit = [&](auto... settings) {
    ((values.*settings =
          values.*settings == Preprocess().*settings ? base.*settings : values.*settings),
     ...);
  };
  if (values.preset.empty() && values.config_file.empty())
    inherit(&Preprocess::preset, &Preprocess::config_file, &Preprocess::mean, &Preprocess::std);
  inherit(&Preprocess::resize, &Preprocess::crop_fraction, &Preprocess::interpolation,
          &Preprocess::resize_like, &Preprocess::pad_value, &Preprocess::width, &Preprocess::height,
          &Preprocess::channel_order, &Preprocess::layout);
  return values;
}

}  // namespace sanderling::cli
