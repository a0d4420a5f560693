#include "ops/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "base/buffer.h"
#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using Complex = std::complex<double>;

/// exp(-2 pi i * numerator / denominator)
Complex turn(std::int64_t numerator, std::int64_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(numerator) /
                             static_cast<double>(denominator));
}

Buffer complex_buffer(std::int64_t count) {
  return Buffer(count * static_cast<std::int64_t>(sizeof(Complex)));
}

/// The forward transform for one length. A length that is no power of two becomes a convolution
/// with a chirp (Bluestein's method), which transforms of a longer power of two compute.
class FourierPlan {
 public:
  FourierPlan(std::int64_t length, EvalContext& context)
      : context_(context),
        length_(length),
        size_(std::has_single_bit<std::uint64_t>(length)
                  ? length
                  : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * length - 1))),
        values_(complex_buffer(size_)),
        twiddles_(complex_buffer(size_ / 2)) {
    for_each(0, size_ / 2, [&](std::int64_t i) { twiddles_.as<Complex>()[i] = turn(i, size_); });
    if (size_ != length_) prepare_chirp();
  }

  /// Holds the signal before transform(), and the spectrum after it.
  Complex* values() const { return values_.as<Complex>(); }

  void transform() const {
    Complex* x = values();
    if (size_ == length_) return transform_power_of_two(x);
    const Complex* chirp = chirp_.as<Complex>();
    for_each(0, size_, [&](std::int64_t i) { x[i] = i < length_ ? x[i] * chirp[i] : 0; });
    transform_power_of_two(x);
    // Between two conjugations, the forward transform is the inverse one.
    for_each(0, size_, [&](std::int64_t i) { x[i] = std::conj(x[i] * filter_.as<Complex>()[i]); });
    transform_power_of_two(x);
    for_each(0, length_, [&](std::int64_t i) { x[i] = std::conj(x[i]) * chirp[i]; });
  }

  /// A loop that polls.
  template <typename Body>
  void for_each(std::int64_t begin, std::int64_t end, const Body& body) const {
    constexpr std::int64_t kChunk = 1024;
    for (; begin < end; begin += kChunk) {
      const std::int64_t last = std::min(end, begin + kChunk);
      for (std::int64_t i = begin; i < last; ++i) body(i);
      context_.poll(last - begin);
    }
  }

 private:
  void prepare_chirp() {
    chirp_ = complex_buffer(length_);
    filter_ = complex_buffer(size_);
    auto* chirp = chirp_.as<Complex>();
    auto* filter = filter_.as<Complex>();
    for_each(0, size_, [&](std::int64_t i) { filter[i] = 0; });
    std::int64_t square = 0;  // i * i, modulo the chirp's period.
    for_each(0, length_, [&](std::int64_t i) {
      chirp[i] = turn(square, 2 * length_);
      filter[i] = filter[(size_ - i) % size_] = std::conj(chirp[i]) / static_cast<double>(size_);
      square = (square + 2 * i + 1) % (2 * length_);
    });
    transform_power_of_two(filter);
  }

  void transform_power_of_two(Complex* x) const {
    std::int64_t reversed = 0;  // The bits of i, back to front.
    for_each(1, size_, [&](std::int64_t i) {
      std::int64_t bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(x[i], x[reversed]);
    });
    const Complex* twiddles = twiddles_.as<Complex>();
    for (std::int64_t half = 1; half < size_; half *= 2) {
      const std::int64_t stride = size_ / 2 / half;
      for_each(0, size_ / 2, [&](std::int64_t pair) {
        const std::int64_t place = pair & (half - 1);
        const std::int64_t first = 2 * pair - place;
        const Complex turned = x[first + half] * twiddles[place * stride];
        x[first + half] = x[first] - turned;
        x[first] += turned;
      });
    }
  }

  EvalContext& context_;
  std::int64_t length_;
  std::int64_t size_;
  Buffer values_;
  Buffer twiddles_;
  Buffer chirp_;
  Buffer filter_;  // The spectrum of the chirp's conjugate, divided by the size.
};

/// Where the signals of a tensor lie.
struct SignalLayout {
  SignalLayout(const Shape& shape, int axis)
      : split(shape, axis), parts(shape.back()), neighbours(split.inner / parts) {}

  std::int64_t count() const { return split.outer * neighbours; }
  /// The place of a signal's first real part.
  std::int64_t start(std::int64_t signal) const {
    return signal / neighbours * split.length * split.inner + signal % neighbours * parts;
  }

  AxisSplit split;
  std::int64_t parts;
  std::int64_t neighbours;  // Signals that share the axes before theirs.
};

}  // namespace

void Fourier::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_float(x.dtype()), "the operand does not hold floats");
  context.require(axis >= 0 && axis < x.rank() - 1, "axis {} is not that of a signal", axis);
  context.require(!provably_differ(x.shape.back(), 1) || x.shape.back() == 2,
                  "the last axis must have size 1 or 2");
  const Dims length = context.list(1);
  context.require(length.size() == 1, "the length must be one integer");
  const Dim& n = length[0];
  context.require(!n.is_constant() || (n.value() >= 1 && n.value() <= kMaxElements),
                  "the length is {}", to_string(length));
  Dims shape = x.shape;
  shape[axis] = one_sided && !inverse ? floor_divide(n, 2) + 1 : n;
  shape.back() = one_sided && inverse ? 1 : 2;
  context.add_output({x.encoding, std::move(shape)});
}

void Fourier::reference(EvalContext& context) const {
  const SignalLayout from(context.input(0).shape(), axis);
  const SignalLayout to(context.output().shape(), axis);
  const std::int64_t n = context.reader(1).integer(0);
  const Reader x = context.reader(0);
  Writer y(context.output());
  const FourierPlan plan(n, context);
  Complex* values = plan.values();
  // The inverse is the forward transform between two conjugations.
  const double sign = inverse ? -1 : 1;
  const double scale = inverse ? 1 / static_cast<double>(n) : 1;
  const std::int64_t given = one_sided && inverse ? n / 2 + 1 : n;
  const std::int64_t stored = std::min(given, from.split.length);
  for (std::int64_t signal = 0; signal < to.count(); ++signal) {
    const std::int64_t source = from.start(signal);
    const std::int64_t target = to.start(signal);
    plan.for_each(0, stored, [&](std::int64_t i) {
      const std::int64_t at = source + i * from.split.inner;
      values[i] = {x.real(at), from.parts == 2 ? sign * x.real(at + 1) : 0};
    });
    plan.for_each(stored, n,
                  [&](std::int64_t i) { values[i] = i < given ? 0 : std::conj(values[n - i]); });
    plan.transform();
    plan.for_each(0, to.split.length, [&](std::int64_t i) {
      const std::int64_t at = target + i * to.split.inner;
      y.set_real(at, values[i].real() * scale);
      if (to.parts == 2) y.set_real(at + 1, values[i].imag() * sign * scale);
    });
  }
}

}  // namespace sanderling::ops
