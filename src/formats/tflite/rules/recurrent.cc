// The RNN forms and SVDF.
#include "formats/tflite/recurrent_cell.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/quantize.h"

namespace sanderling::tflite {
namespace {

/// A direction's inputs, from `first` on: two matrices, the bias and the state.
CellPlaces rnn_places(int first) {
  return {.input_weights = {first},
          .state_weights = {first + 1},
          .biases = {first + 2},
          .state = first + 3};
}

template <typename Options>
ops::Recurrence read_rnn(const Options& options) {
  ops::Recurrence rnn{ops::Recurrence::Cell::kPlain};
  if constexpr (requires { options.time_major(); }) rnn.batch_first = !options.time_major();
  rnn.candidate_activation = read_activation(options.activation());
  rnn.asymmetric = options.asymmetric_inputs();
  return rnn;
}

template <typename Options, int Rank>
Results one_way_rnn(Operator& op) {
  formats::require_rank(op.input(0), Rank, "input");
  return run_cell(op, read_rnn(op.options<Options>()), rnn_places(1));
}

Results bidirectional_rnn(Operator& op) {
  const auto& options = op.options<schema::BidirectionalRnnOptions>();
  CellPlaces first = rnn_places(1);
  CellPlaces second = rnn_places(5);
  first.side_input = second.side_input = 9;
  first.side_weights = {10};
  second.side_weights = {11};
  return run_both_ways(op, read_rnn(options), first, read_rnn(options), second,
                       options.merge_outputs());
}

enum SvdfInput { kFeatureWeights = 1, kTimeWeights, kSvdfBias, kHistory };

/// Shifts each filter's newest feature into its history, and gives that as [batch, filters, time].
Value* advance_history(const Operator& op, std::int64_t filters, std::int64_t length) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* weights = op.input(kFeatureWeights);
  Value* history = ops::reshape(builder, op.input(kHistory), {-1, filters, length});
  Value* features =
      is_float(x->dtype())
          ? weigh_floats(builder, x, weights, nullptr,
                         op.options<schema::SvdfOptions>().asymmetric_inputs())
          : builder.add(ops::MatMul{.transpose_b = true}, {x, weights}, history->encoding());
  history = builder.add(ops::Concat{2}, {ops::slice(builder, history, 2, 1, length),
                                         ops::unsqueeze(builder, features, {2})});
  write_state(op, kHistory, history);
  return history;
}

/// Each output adds `rank` filters, each of which weighs the latest values of one feature.
Results svdf(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::SvdfOptions>();
  formats::require_rank(op.input(0), 2, "input");
  formats::require_rank(op.input(kFeatureWeights), 2, "feature weights");
  formats::require_rank(op.input(kTimeWeights), 2, "time weights");
  const std::int64_t filters = formats::fixed_size(op.input(kTimeWeights), 0, "time weights");
  const std::int64_t length = formats::fixed_size(op.input(kTimeWeights), 1, "time weights");
  require(options.rank() >= 1 && filters % options.rank() == 0,
          "{} filters do not split into groups of {}", filters, options.rank());
  const std::int64_t units = filters / options.rank();
  Value* history = advance_history(op, filters, length);
  const bool is_quantized = history->type().is_quantized();
  if (is_quantized) history = builder.add(ops::Dequantize{}, {history});
  Value* terms =
      ops::binary(builder, BinaryFunction::kMultiply, history, op.real_input(kTimeWeights));
  terms = ops::reshape(builder, terms, {-1, units, options.rank() * length});
  Value* y =
      builder.add(ops::Reduce{ReduceFunction::kSum, false}, {terms, ops::integers(builder, {2})});
  if (op.has_input(kSvdfBias)) {
    Value* bias = formats::cast(builder, op.plain_input(kSvdfBias), DType::kFloat32);
    if (is_quantized) {
      const Encoding& time = op.input(kTimeWeights)->encoding();
      support(time.is_per_tensor(), "time weights without exactly one scale");
      bias = formats::with_number(builder, BinaryFunction::kMultiply, bias,
                                  double{time.scale()} * op.input(kHistory)->encoding().scale());
    }
    y = ops::binary(builder, BinaryFunction::kAdd, y, ops::reshape(builder, bias, {units}));
  }
  // The integer kernel leaves its activation to the range of the output.
  if (is_quantized) return op.encode(y);
  return options.activation() == schema::Activation::kTanh
             ? formats::unary(builder, UnaryFunction::kTanh, y)
             : op.activate(y, options.activation());
}

constexpr Rule kRules[] = {
    {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
    {"RNN", one_way_rnn<schema::RnnOptions, 2>},
    {"SVDF", svdf},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", one_way_rnn<schema::SequenceRnnOptions, 3>},
};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRules; }

}  // namespace sanderling::tflite
