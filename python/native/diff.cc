#include <sanderling/diff.h>
#include <sanderling/tensor_file.h>

#include <optional>
#include <utility>

#include "bindings.h"
#include "events.h"
#include "reports.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

/// From a Model, a dict of packed tensors, or the path of an .npz file.
DiffSubject to_subject(nb::handle side) {
  if (nb::isinstance<Model>(side)) return nb::cast<const Model&>(side);
  if (!nb::isinstance<nb::dict>(side)) {
    const auto path = nb::cast<std::filesystem::path>(side);
    return RecordedTensors{without_gil([&] { return load_npz(path); }), path.filename()};
  }
  RecordedTensors recorded;
  for (const auto& [key, packed] : nb::borrow<nb::dict>(side)) {
    const std::string name = to_name(key);
    recorded.tensors.push_back(
        {name, Tensor::copy_of(BorrowedTensor(packed, "tensor", name).view())});
  }
  return recorded;
}

/// `stopping` must outlive the Comparison.
Comparison make_comparison(nb::handle a, nb::handle b, const nb::tuple& stopping,
                           const nb::kwargs& given) {
  const RunOptions run = to_run_options(stopping);
  const DiffOptions options = {
      .signature_a = optional_text(given["signature_a"], "signature_a"),
      .signature_b = optional_text(given["signature_b"], "signature_b"),
      .pairs = argument<std::map<std::string, std::string>>(
          given["pairs"], "pairs", "a mapping from names in A to names in B"),
      .tolerance =
          argument<std::optional<double>>(given["tolerance"], "tolerance", "a number or None"),
      .seed = argument<std::uint64_t>(given["seed"], "seed", "a whole number, 0 or more"),
      .shapes = to_shapes(given["shapes"]),
      .memory_limit =
          argument<std::int64_t>(given["memory_limit"], "memory_limit", "a whole number of bytes"),
      .timeout = run.timeout,
      .cancel = run.cancel,
      .should_abort = run.should_abort,
      .polling_period = run.polling_period};
  DiffSubject first = to_subject(a);
  std::optional<DiffSubject> second = b.is_none() ? std::nullopt : std::optional(to_subject(b));
  return without_gil([&] { return Comparison(std::move(first), std::move(second), options); });
}

void add_sample(Comparison& comparison, const nb::dict& packed, nb::handle name) {
  const std::string sample = optional_text(name, "name");
  const BorrowedInputs inputs(packed);
  without_gil([&] { comparison.add(inputs.views(), sample); });
}

nb::object to_side(const PairedTensor& side) {
  return public_class("PairedTensor")("tensor"_a = side.tensor, "source"_a = to_python(side.source),
                                      "dtype"_a = to_python(side.dtype),
                                      "shape"_a = to_python(side.shape),
                                      "histogram"_a = nb::tuple(nb::cast(side.histogram)));
}

nb::object to_distance(const Distance& distance) {
  return public_class("Distance")("max_error"_a = distance.max_error, "mse"_a = distance.mse,
                                  "relative_error"_a = distance.relative_error,
                                  "snr_db"_a = distance.snr_db, "cosine"_a = distance.cosine);
}

nb::object to_range(const std::optional<RangeUse>& range) {
  if (!range) return nb::none();
  return public_class("RangeUse")("lowest"_a = range->lowest, "highest"_a = range->highest,
                                  "saturated"_a = range->saturated, "used"_a = range->used);
}

nb::object to_pair(const TensorPair& pair) {
  return public_class("TensorPair")(
      "a"_a = to_side(pair.a), "b"_a = to_side(pair.b), "role"_a = pair.role,
      "paired_by"_a = pair.paired_by, "transposed"_a = pair.transposed,
      "distance"_a = to_distance(pair.distance), "own_error"_a = pair.own_error,
      "inherited_error"_a = pair.inherited_error, "tolerance"_a = pair.tolerance,
      "diverges"_a = pair.diverges, "range"_a = to_range(pair.range), "lowest"_a = pair.lowest,
      "highest"_a = pair.highest);
}

nb::object to_divergence(const std::optional<Divergence>& divergence) {
  if (!divergence) return nb::none();
  return public_class("Divergence")("pair"_a = divergence->pair, "a"_a = to_python(divergence->a),
                                    "b"_a = to_python(divergence->b), "cause"_a = divergence->cause,
                                    "message"_a = printable(divergence->message));
}

nb::object to_sample(const SampleDiff& sample) {
  return public_class("SampleDiff")("name"_a = sample.name,
                                    "relative_error"_a = sample.relative_error,
                                    "class_a"_a = sample.class_a, "class_b"_a = sample.class_b);
}

nb::object read_result(const Comparison& comparison) {
  const nb::object native = nb::cast(without_gil([&] { return comparison.result(); }));
  const auto& diff = nb::cast<const Diff&>(native);
  return public_class("Diff")("a"_a = diff.a, "b"_a = diff.b, "match"_a = diff.match,
                              "first_divergence"_a = to_divergence(diff.first_divergence),
                              "ranking"_a = nb::tuple(nb::cast(diff.ranking)),
                              "samples"_a = tuple_of(diff.samples, to_sample),
                              "unpaired_a"_a = diff.unpaired_a, "unpaired_b"_a = diff.unpaired_b,
                              "notices"_a = nb::tuple(printable_list(diff.notices)),
                              "_native"_a = native);
}

}  // namespace

void bind_diff(nb::module_& module) {
  bind_reports<Diff>(module, "Diff").def("pairs", [](const Diff& diff) {
    return tuple_of(diff.pairs, to_pair);
  });
  nb::class_<Comparison>(module, "Comparison")
      .def("add", add_sample, nb::arg(), nb::arg().none())
      .def("result", read_result);
  module.def("make_comparison", make_comparison, nb::arg(), nb::arg().none(), nb::arg(),
             "options"_a);
}

}  // namespace sanderling::python
