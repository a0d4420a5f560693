#include <sanderling/classifier.h>

#include "bindings.h"
#include "stopping.h"

namespace sanderling::python {
namespace {

/// None, one number, or a number for each channel.
std::vector<float> channel_values(nb::handle value, std::string_view name) {
  if (value.is_none()) return {};
  if (PySequence_Check(value.ptr()) == 0) return {argument<float>(value, name, "a number")};
  return argument<std::vector<float>>(value, name, "a number or a sequence of numbers");
}

ClassifierOptions to_options(const nb::kwargs& given) {
  ClassifierOptions options = {
      .top = argument<std::optional<int>>(given["top"], "top", "a number of predictions or None"),
      .mean = channel_values(given["mean"], "mean"),
      .std = channel_values(given["std"], "std"),
      .resize = optional_text(given["resize"], "resize"),
      .channel_order = optional_text(given["channel_order"], "channel_order"),
      .layout = optional_text(given["layout"], "layout"),
      .activation = optional_text(given["activation"], "activation")};
  const nb::object labels = given["labels"];
  if (!labels.is_none() && !nb::try_cast(labels, options.labels_file)) {
    options.labels =
        argument<std::vector<std::string>>(labels, "labels", "a path or a sequence of strings");
  }
  return options;
}

Classifier make_classifier(nb::handle model, const nb::kwargs& given) {
  const ClassifierOptions options = to_options(given);
  if (nb::isinstance<Model>(model)) {
    const auto& loaded = nb::cast<const Model&>(model);
    return without_gil([&] { return Classifier(loaded, options); });
  }
  const auto path = argument<std::filesystem::path>(model, "the model", "a Model, a path or bytes");
  const nb::object none = nb::none();
  const nb::tuple only_signals = nb::make_tuple(none, none, none, none);
  const LoadOptions load_options = to_load_options(only_signals);
  return without_gil([&] { return Classifier(path, options, load_options); });
}

/// Returns an (index, label, score) for each prediction.
template <typename Source>
nb::list classify(Classifier& classifier, const Source& image, const nb::tuple& stopping) {
  const RunOptions options = to_run_options(stopping);
  nb::list results;
  for (const Prediction& best : without_gil([&] { return classifier.classify(image, options); })) {
    results.append(nb::make_tuple(best.index, printable(best.label), best.score));
  }
  return results;
}

nb::list classify_file(Classifier& classifier, nb::handle file, const nb::tuple& stopping) {
  if (holds_bytes(file)) {
    return classify(classifier, BorrowedBytes(file, "the image").bytes(), stopping);
  }
  const auto path =
      argument<std::filesystem::path>(file, "the image", "a path, a file's bytes or a NumPy array");
  return classify(classifier, path, stopping);
}

/// `array` is contiguous uint8, of shape (height, width, 3).
nb::list classify_pixels(Classifier& classifier, nb::handle array, const nb::tuple& stopping) {
  const BorrowedBytes borrowed(array, "the image");
  const std::span<const std::byte> bytes = borrowed.bytes();
  const nb::object shape = array.attr("shape");
  const ImageView image = {
      .pixels = {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
      .width = argument<int>(shape[1], "the image's width", "below 2^31"),
      .height = argument<int>(shape[0], "the image's height", "below 2^31")};
  return classify(classifier, image, stopping);
}

nb::list notices(const Classifier& classifier) {
  nb::list results;
  for (const std::string& notice : classifier.notices()) results.append(printable(notice));
  return results;
}

}  // namespace

void bind_classifier(nb::module_& module) {
  nb::class_<Classifier>(module, "Classifier")
      .def("classify_file", classify_file, nb::arg().none(), nb::arg())
      .def("classify_pixels", classify_pixels, nb::arg(), nb::arg())
      .def("notices", notices);
  module.def("make_classifier", make_classifier, nb::arg().none(), nb::arg("options"));
}

}  // namespace sanderling::python
