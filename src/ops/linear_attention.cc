#include "ops/linear_attention.h"

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

enum LinearOperand { kQueries, kKeys, kValues, kFirstState, kDecay, kRates };

/// One head's state, which lies in output 1.
class StateMatrix {
 public:
  StateMatrix(EvalContext& context, std::int64_t index)
      : context_(context),
        rows_(context.input(kFirstState).shape()[2]),
        columns_(context.input(kFirstState).shape()[3]),
        first_(index * rows_ * columns_),
        reader_(context.output(1)),
        writer_(context.output(1)) {}

  /// `step` counts through the batch, the tokens and the heads.
  void update(std::int64_t step) {
    if (context_.has_input(kDecay)) {
      const Reader decay = context_.reader(kDecay);
      for_each([&](std::int64_t row, std::int64_t column) {
        set(row, column, at(row, column) * decay.real(step * rows_ + row));
      });
    }
    const Reader keys = context_.reader(kKeys);
    const Reader values = context_.reader(kValues);
    for (std::int64_t column = 0; column < columns_; ++column) {
      double change = values.real(step * columns_ + column);
      if (context_.has_input(kRates)) {
        change = context_.reader(kRates).real(step) * (change - read(keys, step, column));
      }
      for (std::int64_t row = 0; row < rows_; ++row) {
        set(row, column, at(row, column) + keys.real(step * rows_ + row) * change);
      }
      context_.poll(rows_ + 1);
    }
  }

  void answer(std::int64_t query) {
    const Reader queries = context_.reader(kQueries);
    Writer results(context_.output(0));
    for (std::int64_t column = 0; column < columns_; ++column) {
      results.set_real(query * columns_ + column, read(queries, query, column));
    }
  }

  void save(std::int64_t step) {
    Writer states(context_.output(2));
    for_each([&](std::int64_t row, std::int64_t column) {
      states.set_real((step * rows_ + row) * columns_ + column, at(row, column));
    });
  }

  void load() {
    const Reader start = context_.reader(kFirstState);
    for_each([&](std::int64_t row, std::int64_t column) {
      set(row, column, start.real(first_ + row * columns_ + column));
    });
  }

 private:
  double at(std::int64_t row, std::int64_t column) const {
    return reader_.real(first_ + row * columns_ + column);
  }
  void set(std::int64_t row, std::int64_t column, double value) {
    writer_.set_real(first_ + row * columns_ + column, value);
  }

  /// The product of a column and one of the vectors.
  double read(const Reader& vectors, std::int64_t vector, std::int64_t column) {
    double sum = 0;
    for (std::int64_t row = 0; row < rows_; ++row) {
      sum += vectors.real(vector * rows_ + row) * at(row, column);
    }
    context_.poll(rows_ + 1);
    return sum;
  }

  template <typename Visit>
  void for_each(const Visit& visit) {
    for (std::int64_t i = 0; i < rows_ * columns_; ++i) {
      visit(i / columns_, i % columns_);
      context_.poll();
    }
  }

  EvalContext& context_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t first_;
  Reader reader_;
  Writer writer_;
};

}  // namespace

void LinearAttention::infer(InferContext& context) const {
  const Dims& queries = context.input(kQueries).shape;
  const Dims& state = context.input(kFirstState).shape;
  context.require(queries.size() == 4 && state.size() == 4, "the operands must have rank 4");
  const Dim& batch = queries[0];
  const Dim& length = queries[1];
  const Dim& heads = state[1];
  const auto require_shape = [&](int index, const Dims& shape) {
    const Type& operand = context.input(index);
    context.support(operand.encoding == Encoding{}, "the operands must be float32");
    context.require(may_be_equal(operand.shape, shape), "operand {} must have shape {}", index,
                    to_string(shape));
  };
  require_shape(kQueries, {batch, length, queries[2], state[2]});
  require_shape(kKeys, {batch, length, heads, state[2]});
  require_shape(kValues, {batch, length, heads, state[3]});
  require_shape(kFirstState, {batch, heads, state[2], state[3]});
  if (context.has_input(kDecay)) require_shape(kDecay, {batch, length, heads, state[2]});
  if (context.has_input(kRates)) require_shape(kRates, {batch, length, heads});
  context.require(
      heads != 0 && !provably_differ(floor_divide(queries[2], heads) * heads, queries[2]),
      "the query heads do not form a group for each head");
  context.add_output({Encoding{}, {batch, length, queries[2], state[3]}});
  context.add_output({Encoding{}, state});
  if (keep_states) context.add_output({Encoding{}, {batch, length, heads, state[2], state[3]}});
}

void LinearAttention::reference(EvalContext& context) const {
  const Shape& shape = context.input(kKeys).shape();
  const std::int64_t length = shape[1];
  const std::int64_t heads = shape[2];
  const std::int64_t group = context.input(kQueries).shape()[2] / heads;
  for (std::int64_t index = 0; index < shape[0] * heads; ++index) {
    StateMatrix state(context, index);
    state.load();
    for (std::int64_t token = 0; token < length; ++token) {
      const std::int64_t step = (index / heads * length + token) * heads + index % heads;
      state.update(step);
      for (std::int64_t i = 0; i < group; ++i) state.answer(step * group + i);
      if (keep_states) state.save(step);
      context.poll();
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
