/// Finds where two models part. docs/diff.md gives the method and the tolerances.
#pragma once

#include <sanderling/export.h>
#include <sanderling/model.h>
#include <sanderling/source_operator.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace sanderling {

/// Tensors that another runtime computed, under the names that the model gives them.
struct RecordedTensors {
  std::vector<NamedTensor> tensors;
  std::string name = {};  ///< For reports.
};

using DiffSubject = std::variant<Model, RecordedTensors>;

struct DiffOptions {
  std::string signature_a = {};  ///< Empty means the only one, or else "serving_default".
  std::string signature_b = {};
  /// Inputs, outputs or inner tensors of A, each with its twin in B. The rest pair by themselves.
  std::map<std::string, std::string> pairs = {};
  /// The relative error up to which tensors agree. Empty means one that suits their types.
  std::optional<double> tolerance = {};
  /// For the inputs that are not given. Their shapes go by either side's names.
  std::uint64_t seed = 0;
  std::map<std::string, Shape> shapes = {};
  /// The most bytes of one side's tensors to hold for a sample. More throws kMemoryLimit.
  std::int64_t memory_limit = std::int64_t{4} << 30;
  /// As in RunOptions, for each sample.
  std::optional<std::chrono::nanoseconds> timeout = {};
  std::optional<CancelToken> cancel = {};
  std::function<bool()> should_abort = nullptr;
  std::chrono::nanoseconds polling_period = kDefaultPollingPeriod;
};

/// How far B's real values are from A's. NaNs or infinities that differ make the errors infinite.
struct Distance {
  double max_error = 0;
  double mse = 0;
  double relative_error = 0;  ///< |A - B| / |A|, in Euclidean norms.
  double snr_db = 0;          ///< 10 log10(|A|^2 / |A - B|^2). Infinite if they are equal.
  double cosine = 1;
};

/// One side of a pair.
struct PairedTensor {
  std::string tensor;
  SourceOperator source = {};  ///< What computes it. Empty for an input or a recorded tensor.
  DType dtype = DType::kFloat32;
  Shape shape = {};
  /// Counts of the first sample's values, in equal bins from TensorPair::lowest to highest.
  std::vector<std::int64_t> histogram = {};
};

/// How a quantised tensor's range suits the values of its float twin.
struct RangeUse {
  double lowest = 0;  ///< These two are what the integers can stand for.
  double highest = 0;
  double saturated = 0;  ///< The share of the values that lie outside.
  double used = 0;       ///< The share of the range that the values span.
};

struct TensorPair {
  PairedTensor a;
  PairedTensor b;
  std::string role;         ///< "input", "inner" or "output".
  std::string paired_by;    ///< "hand", "name", "values" or "structure".
  bool transposed = false;  ///< The two hold their elements in different orders.
  Distance distance = {};
  /// The relative error that the operators since the pairs before it add, given equal inputs. Empty
  /// where they cannot be run apart: for state, loops, branches and custom operators.
  std::optional<double> own_error = {};
  /// The relative error that those pairs' differences come to by here.
  std::optional<double> inherited_error = {};
  double tolerance = 0;  ///< The own error that rounding explains.
  bool diverges = false;
  std::optional<RangeUse> range = {};  ///< If just one side is quantised.
  double lowest = 0;                   ///< These two bound the histograms.
  double highest = 0;
};

struct Divergence {
  std::size_t pair = 0;  ///< Its place in Diff::pairs. For a missing output, the last.
  /// The operator to blame on each side. It may come before the one that computes the pair.
  SourceOperator a = {};
  SourceOperator b = {};
  /// "weights", "padding", "activation", "quantization", "saturated_range", "coarse_range",
  /// "normalization", "channel_order", "input", "shape", "not_finite", "swapped_outputs",
  /// "missing_output", "rounding" or "operator". Later releases may add causes.
  std::string cause = {};
  std::string message = {};  ///< A sentence for people.
};

struct SampleDiff {
  std::string name;
  double relative_error = 0;  ///< Of the output that is furthest off.
  /// The top classes, if an output is a row of scores.
  std::optional<std::int64_t> class_a = {};
  std::optional<std::int64_t> class_b = {};
};

struct Diff {
  std::string a;  ///< These two name the sides, by their files where they have any.
  std::string b;
  bool match = true;  ///< Whether the outputs agree.
  /// Where the error begins. There may be one even if the outputs agree.
  std::optional<Divergence> first_divergence = {};
  std::vector<TensorPair> pairs = {};  ///< In the order of A's run, over all the samples.
  /// Places in `pairs`, by the error that each adds, the largest first.
  std::vector<std::size_t> ranking = {};
  std::vector<SampleDiff> samples = {};
  std::int64_t unpaired_a = 0;  ///< Tensors without a twin.
  std::int64_t unpaired_b = 0;
  std::vector<std::string> notices = {};  ///< What was guessed or left out, a sentence each.
};

/// Compares two sides over any number of samples. One thread uses it at a time.
class SANDERLING_API Comparison {
 public:
  struct State;
  /// Without `b`, A is the model on the reference operators, and B is the model as it was loaded.
  explicit Comparison(DiffSubject a, std::optional<DiffSubject> b = {}, DiffOptions options = {});
  Comparison(Comparison&&) noexcept;
  Comparison& operator=(Comparison&&) noexcept;
  ~Comparison();

  /// Runs both sides from their initial state. An input goes by either side's name, and is laid out
  /// and quantised for each. One that is left out comes from recorded tensors, or else is random.
  /// Tensors are paired on the first sample. A call that throws has added nothing.
  void add(const Inputs& inputs = {}, const std::string& name = {});
  /// Throws kInvalidArgument before the first sample.
  Diff result() const;

 private:
  std::unique_ptr<State> state_;
};

/// A Comparison of one sample.
SANDERLING_API Diff diff(DiffSubject a, std::optional<DiffSubject> b = {},
                         const Inputs& inputs = {}, DiffOptions options = {});

/// For a terminal: the verdict, the inputs and outputs, and the `rows` inner pairs that add the
/// most error, or all the pairs for 0.
SANDERLING_API std::string to_table(const Diff& diff, std::size_t rows = 0);
SANDERLING_API std::string to_json(const Diff& diff);
/// One page that needs no other file and no network.
SANDERLING_API std::string to_html(const Diff& diff);

}  // namespace sanderling
