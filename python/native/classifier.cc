#include <sanderling/classifier.h>

#include "bindings.h"
#include "image.h"
#include "processing.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

ClassifierOptions to_options(const nb::kwargs& given) {
  ClassifierOptions options = {
      .top = argument<std::optional<int>>(given["top"], "top", "a number of predictions or None"),
      .preprocess = to_preprocess(given["preprocess"]).value_or(Preprocess()),
      .activation = optional_text(given["activation"], "activation"),
      .multi_label =
          argument<std::optional<bool>>(given["multi_label"], "multi_label", "True, False or None"),
      .threshold =
          argument<std::optional<float>>(given["threshold"], "threshold", "a number or None"),
      .signature = optional_text(given["signature"], "signature"),
      .output = optional_text(given["output"], "output")};
  const nb::object labels = given["labels"];
  if (!labels.is_none() && !nb::try_cast(labels, options.labels_file)) {
    options.labels =
        argument<std::vector<std::string>>(labels, "labels", "a path or a sequence of strings");
  }
  return options;
}

Classifier make_classifier(nb::handle source, const nb::kwargs& given) {
  const ClassifierOptions options = to_options(given);
  if (nb::isinstance<Session>(source)) {
    auto& session = nb::cast<Session&>(source);
    return without_gil([&] { return Classifier(session, options); });
  }
  const auto& model = nb::cast<const Model&>(source);
  return without_gil([&] { return Classifier(model, options); });
}

nb::object to_python(const Prediction& best) {
  return public_class("Prediction")(best.index, printable(best.label), best.score);
}

nb::list to_python(const std::vector<Prediction>& predictions) {
  nb::list results;
  for (const Prediction& best : predictions) results.append(to_python(best));
  return results;
}

nb::object to_python(const StageTimes& times) {
  return public_class("StageTimes")(to_seconds(times.decode), to_seconds(times.preprocess),
                                    to_seconds(times.inference), to_seconds(times.postprocess));
}

nb::object to_python(const std::optional<Error>& error) {
  return error ? to_exception(*error) : nb::none();
}

nb::object to_python(const std::optional<FrameResult>& result) {
  if (!result) return nb::none();
  return public_class("FrameResult")(
      "id"_a = result->frame.id,
      "metadata"_a = nb::borrow(std::any_cast<SharedObject>(result->frame.metadata).get()),
      "predictions"_a = to_python(result->predictions), "error"_a = to_python(result->error),
      "dropped"_a = result->dropped, "times"_a = to_python(result->times));
}

nb::object to_python(const FileResult& result) {
  return public_class("FileResult")(
      "path"_a = result.path, "position"_a = result.position, "count"_a = result.count,
      "predictions"_a = to_python(result.predictions), "error"_a = to_python(result.error),
      "truth"_a = result.truth ? to_python(*result.truth) : nb::none(),
      "correct"_a = result.correct);
}

nb::object to_python(const FolderSummary& summary) {
  nb::list confusions;
  for (const auto& [truth, predicted, count] : summary.confusions)
    confusions.append(public_class("Confusion")(printable(truth), printable(predicted), count));
  return public_class("FolderSummary")(
      "images"_a = summary.images, "failed"_a = summary.failed, "with_truth"_a = summary.with_truth,
      "top1"_a = summary.top1, "top5"_a = summary.top5, "confusions"_a = confusions,
      "images_per_second"_a = summary.images_per_second, "times"_a = to_python(summary.times),
      "notices"_a = printable_list(summary.notices));
}

/// Calls `use`, without the GIL, on an ImageView, a file's bytes or a path.
template <typename Use>
auto with_image(nb::handle image, const Use& use) {
  if (nb::isinstance(image, public_class("ImageView"))) {
    const BorrowedImage borrowed(image);
    return without_gil([&] { return use(borrowed.view()); });
  }
  if (holds_bytes(image)) {
    const BorrowedBytes borrowed(image, "the image");
    return without_gil([&] { return use(borrowed.bytes()); });
  }
  const auto path = argument<std::filesystem::path>(
      image, "the image", "a path, a file's bytes, an array or an ImageView");
  return without_gil([&] { return use(path); });
}

nb::list classify(Classifier& classifier, nb::handle image, const nb::tuple& stopping) {
  const RunOptions options = to_run_options(stopping);
  return to_python(
      with_image(image, [&](const auto& source) { return classifier.classify(source, options); }));
}

nb::object input_for(Classifier& classifier, nb::handle image) {
  const BorrowedImage borrowed(image);
  return to_array(without_gil([&] { return classifier.input_for(borrowed.view()); }).tensor);
}

nb::object classify_files(Classifier& classifier, nb::handle paths, const nb::tuple& stopping,
                          const nb::kwargs& given) {
  const auto files =
      argument<std::vector<std::filesystem::path>>(paths, "paths", "a path or a sequence of paths");
  const RunOptions options = to_run_options(stopping);
  FolderOptions folder = {.truth = optional_path(given["truth"], "truth"),
                          .html = optional_path(given["html"], "html"),
                          .workers = argument<int>(given["workers"], "workers", "a whole number")};
  const nb::object on_result = given["on_result"];
  if (!on_result.is_none()) {
    folder.on_result = [&](const FileResult& result) {
      const WithGil gil;
      call_back(on_result, nb::make_tuple(to_python(result)));
    };
  }
  return to_python(without_gil([&] { return classifier.classify_files(files, folder, options); }));
}

using Stream = Released<ClassifierStream>;

Stream make_stream(Classifier& classifier, const nb::kwargs& given) {
  return Stream(classifier.stream(
      {.workers = argument<int>(given["workers"], "workers", "a whole number"),
       .capacity = argument<int>(given["capacity"], "capacity", "a whole number"),
       .when_full = static_cast<WhenFull>(
           choice(given["when_full"], "when_full", {"block", "refuse", "keep_newest"})),
       .in_order = argument<bool>(given["in_order"], "in_order", "True or False")}));
}

bool submit(Stream& stream, nb::handle image, nb::handle id, nb::handle metadata,
            const nb::tuple& stopping) {
  const RunOptions options = to_run_options(stopping);
  const Frame frame = {argument<std::int64_t>(id, "id", "a whole number"), share(metadata)};
  return with_image(image,
                    [&](const auto& source) { return stream->submit(source, frame, options); });
}

nb::object next(Stream& stream, const nb::tuple& stopping) {
  const RunOptions options = to_run_options(stopping);
  return to_python(without_gil([&] { return stream->next(options); }));
}

}  // namespace

void bind_classifier(nb::module_& module) {
  nb::class_<Stream>(module, "ClassifierStream")
      .def("submit", submit, nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("next", next)
      .def("poll", [](Stream& stream) { return to_python(stream->poll()); })
      .def("close", [](Stream& stream) { stream->close(); });
  nb::class_<Classifier>(module, "Classifier")
      .def("classify", classify, nb::arg().none(), nb::arg())
      .def("classify_files", classify_files, nb::arg().none(), nb::arg(), "options"_a)
      .def("stream", make_stream)
      .def("input_for", input_for)
      .def("recipe",
           [](const Classifier& classifier) { return python::to_python(classifier.recipe()); });
  module.def("make_classifier", make_classifier);
}

}  // namespace sanderling::python
