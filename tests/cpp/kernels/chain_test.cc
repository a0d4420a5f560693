// Steps that run together give the bits that they give apart.
#include "ops/build.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "runtime/binding.h"
#include "support/kernel_case.h"
#include "support/run_graph.h"

namespace sanderling::test {
namespace {

/// A random network of image operators, with branches that join again.
class Network {
 public:
  explicit Network(int seed) : random_(seed), graph_(new_graph()), builder_(*graph_) {
    const Shape shape = {random_.pick({1, 1, 2}), random_.between(24, 90), random_.between(20, 60),
                         random_.between(4, 20)};
    input_ = random_.tensor(DType::kFloat32, shape);
    values_ = {builder_.input({}, shape)};
    for (std::int64_t layers = random_.between(3, 9); layers > 0; --layers)
      values_.push_back(add_layer(values_.back()));
  }

  /// With every value an output, no step can be joined to another.
  const Graph& finish(bool shows_all) {
    builder_.output(values_.back());
    for (Value& value : graph_->values) {
      if (shows_all && value.producer) builder_.output(&value);
    }
    return *graph_;
  }
  const Tensor& input() const { return input_; }

 private:
  static Shape shape_of(const Value* x) { return to_shape(x->shape()); }
  Value* constant(const Shape& shape) {
    return builder_.constant(random_.tensor(DType::kFloat32, shape));
  }

  ops::Window window(std::int64_t size) {
    ops::Window window = {{{{size}, {size}}}, ops::Window::Padding::kSameUpper};
    for (ops::WindowAxis& axis : window.axes) {
      axis.stride = random_.pick({1, 1, 1, 2});
      axis.dilation = random_.pick({1, 1, 1, 2});
    }
    return window;
  }

  Value* conv(Value* x, std::int64_t size, const ops::Window& window) {
    const std::int64_t channels = random_.between(4, 40);
    return builder_.add(ops::Conv{window}, {x, constant({channels, size, size, shape_of(x)[3]}),
                                            constant({channels})});
  }

  /// An earlier value with the rows and columns of x, and its channels if asked.
  Value* earlier_like(Value* x, bool same_channels) {
    for (Value* other : values_) {
      if (std::equal(x->shape().begin(), x->shape().end() - !same_channels, other->shape().begin()))
        return other;
    }
    return x;
  }

  Value* add_layer(Value* x) {
    using enum ops::Binary::Function;
    const Shape shape = shape_of(x);
    const std::int64_t size = random_.pick({2, 3, 3, 5});
    switch (random_.between(0, 11)) {
      case 0: return conv(x, size, window(size));
      case 1:
      case 2:
        return builder_.add(ops::Conv{window(size), ops::kOhwi, shape[3]},
                            {x, constant({shape[3], size, size, 1})});
      case 3:
        return builder_.add(ops::Pool{ops::Pool::Function::kMaximum, window(1 + size % 2 * 2)},
                            {x});
      case 4: return ops::binary(builder_, kPrelu, x, constant({shape[3]}));
      case 5:
        return ops::binary(builder_, kAdd, earlier_like(x, true),
                           builder_.add(ops::Unary{ops::Unary::Function::kTanh}, {x}));
      case 6:
        return builder_.add(
            ops::Pad{},
            {x, ops::integers(builder_, {0, random_.pick({0, 0, 1}), 0, 1, 0, 0, 0, 2})});
      case 7:
        return builder_.add(ops::Concat{3},
                            {conv(x, 1, {}), earlier_like(x, false), conv(x, 3, same(3))});
      case 8:
        return builder_.add(
            ops::Concat{1},
            {builder_.add(ops::Unary{ops::Unary::Function::kAbs}, {x}), rows_of(x)});
      case 9: return rows_of(rows_of(x));
      default: return conv(x, 1, {});
    }
  }

  static ops::Window same(std::int64_t size) {
    return {{{{size}, {size}}}, ops::Window::Padding::kSameUpper};
  }
  Value* rows_of(Value* x) {
    return ops::slice(builder_, x, 1, shape_of(x)[1] / 5, shape_of(x)[1]);
  }

  Random random_;
  std::shared_ptr<Graph> graph_;
  Builder builder_;
  Tensor input_;
  std::vector<Value*> values_;
};

Binding bind(const Program& program, const Tensor& input, int threads) {
  std::vector<Tensor> live(program.graph->values.size());
  live[program.graph->inputs[0]->id] = input;
  return make_binding(program, 0, live, {threads, 0}, Stop());
}

TEST(JoinedSteps, GiveTheSameBits) {
  const kernels::InstructionSet set = kernels::available_instruction_sets().back();
  if (set == kernels::InstructionSet::kNone) GTEST_SKIP() << "no SIMD target runs here";
  int chains = 0;
  int parts = 0;
  int views = 0;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Network joined(seed);
    Network apart(seed);
    const Tensor expected = run_program(lower_graph(apart.finish(true), set), {apart.input()})[0];
    const Program program = lower_graph(joined.finish(false), set);
    for (const int threads : {1, 2, 4}) {
      ASSERT_TRUE(close(run_program(program, {joined.input()}, threads)[0], expected))
          << threads << " threads";
    }
    const Binding binding = bind(program, joined.input(), 2);
    for (const BoundStep& step : binding.steps) {
      chains += step.inputs.size() > step.node->inputs.size() ? 1 : 0;
      parts += step.part == BoundStep::Part::kWhole ? 0 : 1;
    }
    for (const Slot& slot : binding.slots)
      views += slot.place == Slot::Place::kAlias && slot.offset > 0 ? 1 : 0;
  }
  EXPECT_GT(std::min({chains, parts, views}), 30) << chains << " " << parts << " " << views;
}

}  // namespace
}  // namespace sanderling::test
