// Fourier transforms. A complex tensor has a last axis for its two parts.
#include <limits>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/openvino/rules.h"
#include "formats/rearrange.h"
#include "ops/fourier.h"
#include "ops/movement.h"

namespace sanderling::openvino {
namespace {

/// The transform along the axis that input 1 lists at `index`.
Value* transform_along(Operator& op, Value* x, ops::Fourier fourier, std::int64_t index) {
  Builder& builder = op.builder();
  const Integers axes = formats::constant_integers(op.input(1), "axes");
  fourier.axis = ops::resolve_axis(axes[index], x->rank() - 1);
  const Dim size = ops::axis_sizes(x)[fourier.axis];
  Value* length =
      ops::sizes(builder, x, {fourier.inverse && fourier.one_sided ? (size - 1) * 2 : size});
  if (op.has_input(2)) {
    Value* given = ops::slice(builder, op.list(2), 0, index, index + 1);
    Value* is_open = formats::compare_with_number(builder, formats::Relation::kEqual, given, -1);
    length = formats::select(builder, is_open, length, given);
  }
  return builder.add(fourier, {x, length});
}

/// If the signal is real, the last of the listed axes holds half of the spectrum.
template <bool Inverse, bool IsReal>
Results transform(Operator& op) {
  Value* x = op.input(0);
  const std::int64_t count = std::ssize(formats::constant_integers(op.input(1), "axes"));
  require(count >= 1 && count <= x->rank(), "it has {} axes for shape {}", count,
          to_string(x->shape()));
  if (IsReal && !Inverse) x = formats::with_trailing_axes(op.builder(), x, 1);
  for (std::int64_t step = 0; step < count; ++step) {
    const std::int64_t index = Inverse ? step : count - 1 - step;
    x = transform_along(op, x, {0, Inverse, IsReal && index == count - 1}, index);
  }
  return IsReal && Inverse ? ops::squeeze(op.builder(), x, {-1}) : x;
}

/// What the short-time transforms share: inputs 1 to 3 are the window, the size and the step.
struct Frames {
  explicit Frames(Operator& op)
      : builder(op.builder()),
        size(formats::integer_list(builder, op.list(2), 1, "frame size")),
        step(formats::integer_list(builder, op.list(3), 1, "frame step")),
        window(op.input(1)) {
    formats::require_rank(window, 1, "window");
    Value* margin = minus(size, ops::sizes(builder, window, ops::axis_sizes(window)));
    Value* before = half_of(margin);
    window = builder.add(ops::Pad{},
                         {window, builder.add(ops::Concat{0}, {before, minus(margin, before)})});
  }

  Value* minus(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kSubtract, a, b);
  }
  Value* times(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kMultiply, a, b);
  }
  Value* half_of(Value* x) const {
    return formats::with_number(builder, BinaryFunction::kDivide, x, 2);
  }
  /// [frames, size]: where each sample lies in the signal.
  Value* places(Value* starts) const {
    return ops::binary(builder, BinaryFunction::kAdd,
                       formats::with_trailing_axes(builder, starts, 1),
                       formats::range(builder, size));
  }

  Builder& builder;
  Value* size;
  Value* step;
  Value* window;
};

Value* swap_frames_and_frequencies(Builder& builder, Value* x) {
  return formats::transpose(builder, x, x->rank() == 3 ? Integers{1, 0, 2} : Integers{0, 2, 1, 3});
}

Results short_time_transform(Operator& op) {
  Builder& builder = op.builder();
  Value* signal = op.input(0);
  const int time = signal->rank() - 1;
  require(time == 0 || time == 1, "the signal has shape {}", to_string(signal->shape()));
  const Frames frames(op);
  Value* limit =
      frames.minus(ops::sizes(builder, signal, {ops::axis_sizes(signal)[time] + 1}), frames.size);
  Value* starts = formats::range(builder, ops::integers(builder, {0}), limit, frames.step);
  Value* x = builder.add(ops::Gather{time, ops::Bounds::kStrict}, {signal, frames.places(starts)});
  x = formats::with_trailing_axes(builder, frames.times(x, frames.window), 1);
  x = builder.add(ops::Fourier{.axis = time + 1, .one_sided = true}, {x, frames.size});
  return op.data().flag("transpose_frames") ? swap_frames_and_frequencies(builder, x) : x;
}

/// From [frames, size, batch] to [length, batch].
Value* overlap_and_add(const Frames& frames, Value* x) {
  Builder& builder = frames.builder;
  const Dims sizes = ops::axis_sizes(x);
  Value* last = frames.times(ops::sizes(builder, x, {sizes[0] - 1}), frames.step);
  Value* shape =
      builder.add(ops::Concat{0}, {ops::binary(builder, BinaryFunction::kAdd, last, frames.size),
                                   ops::sizes(builder, x, {sizes[2]})});
  Value* zeros = builder.add(ops::Expand{}, {ops::scalar(builder, 0, x->encoding()), shape});
  Value* starts = frames.times(formats::range(builder, x, sizes[0]), frames.step);
  return formats::put(builder, zeros, {frames.places(starts)}, x, {ops::Put::Function::kAdd});
}

Results inverse_short_time_transform(Operator& op) {
  Builder& builder = op.builder();
  const Frames frames(op);
  const bool has_batch = op.input(0)->rank() == 4;
  Value* x = has_batch ? op.input(0) : ops::unsqueeze(builder, op.input(0), {0});
  formats::require_rank(x, 4, "spectra");
  x = builder.add(ops::Fourier{1, /*inverse=*/true, /*one_sided=*/true}, {x, frames.size});
  x = formats::transpose(builder, ops::squeeze(builder, x, {-1}), {2, 1, 0});
  if (op.data().flag("normalized")) {
    x = frames.times(x, formats::unary(builder, UnaryFunction::kSqrt,
                                       formats::cast(builder, frames.size, x->dtype())));
  }
  Value* window = formats::with_trailing_axes(builder, frames.window, 1);
  Value* squares = builder.add(
      ops::Expand{},
      {frames.times(window, window), ops::sizes(builder, x, {ops::axis_sizes(x)[0], 1, 1})});
  Value* weights =
      formats::with_number(builder, BinaryFunction::kMaximum, overlap_and_add(frames, squares),
                           std::numeric_limits<float>::min());
  Value* y = ops::binary(builder, BinaryFunction::kDivide,
                         overlap_and_add(frames, frames.times(x, window)), weights);

  Value* zero = ops::integers(builder, {0});
  Value* before = op.data().flag("center") ? frames.minus(zero, frames.half_of(frames.size)) : zero;
  Value* after = before;
  if (op.has_input(4)) {
    Value* length = formats::integer_list(builder, op.list(4), 1, "signal length");
    after =
        frames.minus(frames.minus(length, ops::sizes(builder, y, {ops::axis_sizes(y)[0]})), before);
  }
  y = builder.add(ops::Pad{}, {y, builder.add(ops::Concat{0}, {before, zero, after, zero})});
  return has_batch ? formats::transpose_matrix(builder, y) : ops::squeeze(builder, y, {1});
}

constexpr Rule kRules[] = {
    {"DFT", transform<false, false>}, {"IDFT", transform<true, false>},
    {"IRDFT", transform<true, true>}, {"ISTFT", inverse_short_time_transform},
    {"RDFT", transform<false, true>}, {"STFT", short_time_transform},
};

}  // namespace

std::span<const Rule> signal_rules() { return kRules; }

}  // namespace sanderling::openvino
