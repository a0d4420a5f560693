#include "processing.h"

#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

/// None, one number, or a number for each channel.
std::vector<float> channel_values(nb::handle value, std::string_view name) {
  if (value.is_none()) return {};
  if (PySequence_Check(value.ptr()) == 0) return {argument<float>(value, name, "a number")};
  return argument<std::vector<float>>(value, name, "a number or a sequence of numbers");
}

std::string text_field(nb::handle object, const char* name) {
  return optional_text(object.attr(name), name);
}

std::optional<int> whole_field(nb::handle object, const char* name) {
  return argument<std::optional<int>>(object.attr(name), name, "a whole number or None");
}

}  // namespace

std::optional<Preprocess> to_preprocess(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  if (!nb::isinstance(given, public_class("Preprocess")))
    reject(given, "preprocess", "a Preprocess or None");
  return Preprocess{.input = text_field(given, "input"),
                    .preset = text_field(given, "preset"),
                    .config_file = optional_path(given.attr("config_file"), "config_file"),
                    .mean = channel_values(given.attr("mean"), "mean"),
                    .std = channel_values(given.attr("std"), "std"),
                    .resize = text_field(given, "resize"),
                    .crop_fraction = argument<std::optional<double>>(
                        given.attr("crop_fraction"), "crop_fraction", "a number or None"),
                    .interpolation = text_field(given, "interpolation"),
                    .resize_like = text_field(given, "resize_like"),
                    .pad_value = whole_field(given, "pad_value"),
                    .width = whole_field(given, "width"),
                    .height = whole_field(given, "height"),
                    .channel_order = text_field(given, "channel_order"),
                    .layout = text_field(given, "layout")};
}

std::optional<Postprocess> to_postprocess(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  if (!nb::isinstance(given, public_class("Postprocess")))
    reject(given, "postprocess", "a Postprocess or None");
  return Postprocess{text_field(given, "output"), text_field(given, "activation"),
                     whole_field(given, "top")};
}

nb::object to_python(const Recipe& recipe) {
  nb::list entries;
  for (const auto& [setting, value, source] : recipe.entries)
    entries.append(public_class("RecipeEntry")(setting, printable(value), source));
  return public_class("Recipe")("input"_a = recipe.input, "output"_a = recipe.output,
                                "classes"_a = recipe.classes, "entries"_a = entries,
                                "notices"_a = printable_list(recipe.notices));
}

}  // namespace sanderling::python
