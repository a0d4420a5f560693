#include "graph/rewrite.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "ops/build.h"
#include "ops/control_flow.h"
#include "ops/movement.h"
#include "passes/match.h"
#include "support/run_graph.h"

namespace sanderling::test {
namespace {

using ops::Unary;
using passes::made_by;
using enum ops::Unary::Function;

/// negate(negate(x)) = x
Value* cancel_negations(Rewriter& /*rewriter*/, const Node& node) {
  return made_by(kNegate, made_by(kNegate, node.output()).input()).input();
}

/// abs(negate(x)) = abs(x)
Value* absorb_negation(Rewriter& rewriter, const Node& node) {
  Value* x = made_by(kNegate, made_by(kAbs, node.output()).input()).input();
  return x ? rewriter.add(Unary{kAbs}, {x}) : nullptr;
}

/// sin(negate(x)) = negate(sin(x))
Value* sink_negation(Rewriter& rewriter, const Node& node) {
  const auto negation = made_by(kNegate, made_by(kSin, node.output()).input());
  if (!negation) return nullptr;
  return rewriter.reapply(*negation.node, rewriter.reapply(node, negation.input()));
}

class Rewrite : public testing::Test {
 protected:
  Value* add(const std::string& name, Unary::Function function, Value* operand) {
    builder.begin_source({name, "Unary", name});
    return builder.add(Unary{function}, {operand});
  }

  /// Rewrites, and gives the source operators of each node, such as "a bc".
  std::string sources_after(const std::vector<Value*>& outputs, const Rule& rule) {
    for (Value* output : outputs) builder.output(output);
    rewrite(*graph, {rule}, Stop());
    std::string text;
    for (const Node& node : graph->nodes) {
      if (!text.empty()) text += " ";
      for (const auto* source : graph->provenance->list({node.sources})) text += source->name;
    }
    return text;
  }

  std::shared_ptr<Graph> graph = new_graph();
  Builder builder{*graph};
  Value* x = builder.input({}, {2, 3, 4});
};

TEST_F(Rewrite, ReplacementStandsForAllThatDied) {
  Value* y = add("c", kAbs, add("b", kNegate, add("a", kNegate, x)));
  EXPECT_EQ(sources_after({y, y}, absorb_negation), "abc");
  EXPECT_EQ(graph->outputs, std::vector(2, graph->nodes.front().output()));
  EXPECT_EQ(graph->outputs[0]->uses, 2);
  EXPECT_EQ(x->uses, 1);
}

TEST_F(Rewrite, NodeThatIsStillUsedKeepsItsSources) {
  Value* negated = add("a", kNegate, x);
  EXPECT_EQ(sources_after({add("b", kAbs, negated), negated}, absorb_negation), "a b");
}

TEST_F(Rewrite, NodesThatOnlyMoveKeepTheirOwnSources) {
  Value* y = add("c", kSin, add("b", kSin, add("a", kNegate, x)));
  EXPECT_EQ(sources_after({y}, sink_negation), "b c a");
}

TEST_F(Rewrite, InputTakesTheSourcesWhenNoNodeIsLeft) {
  EXPECT_EQ(sources_after({add("b", kNegate, add("a", kNegate, x))}, cancel_negations), "");
  EXPECT_EQ(graph->outputs[0], x);
  EXPECT_EQ(graph->provenance->list({x->sources}).size(), 2);
}

TEST_F(Rewrite, DropsDeadCodeAndWhatADecliningRuleBuilt) {
  add("b", kAbs, add("a", kAbs, x));
  const auto decline = [&](Rewriter& rewriter, const Node& /*node*/) -> Value* {
    rewriter.add(Unary{kCos}, {rewriter.add(Unary{kCos}, {x})});
    return nullptr;
  };
  EXPECT_EQ(sources_after({add("c", kSin, x)}, decline), "c");
  EXPECT_EQ(x->uses, 1);
}

TEST_F(Rewrite, RejectsAReplacementOfAnotherType) {
  const auto transpose = [&](Rewriter& rewriter, const Node& /*node*/) {
    return ops::change_layout(rewriter, x, {2, 1, 0});
  };
  EXPECT_THROW(sources_after({add("a", kAbs, x)}, transpose), Error);
}

TEST_F(Rewrite, EndsARuleThatNeverSettles) {
  const auto copy = [](Rewriter& rewriter, const Node& node) { return rewriter.add_copy(node); };
  EXPECT_EQ(sources_after({add("b", kSin, add("a", kAbs, x))}, copy), "a b");
  EXPECT_EQ(graph->nodes.back().input(0), graph->nodes.front().output());
}

TEST_F(Rewrite, Stops) {
  builder.output(add("a", kAbs, x));
  CancelToken token;
  token.cancel();
  EXPECT_THROW(rewrite(*graph, {absorb_negation}, Stop(token, std::nullopt)), Error);
}

TEST_F(Rewrite, RemovesAVeryLongChainAtOnce) {
  Value* y = x;
  for (int i = 0; i < 50'000; ++i) y = add("a", kSin, y);
  const auto cut = [&](Rewriter& /*rewriter*/, const Node& node) {
    return node.output() == y ? x : nullptr;
  };
  EXPECT_EQ(sources_after({y}, cut), "");
  EXPECT_EQ(graph->provenance->list({x->sources}).size(), 50'000);
}

TEST_F(Rewrite, SharesOnlyEqualRelabelings) {
  for (const Permutation& axes : {Permutation{1, 0, 2}, {0, 2, 1}, {1, 0, 2}}) {
    builder.output(ops::change_layout(builder, x, axes));
  }
  rewrite(*graph, {}, Stop());
  EXPECT_EQ(graph->outputs[0], graph->outputs[2]);
  EXPECT_EQ(graph->nodes.size(), 2);
}

TEST_F(Rewrite, OriginsCrossRelabelingsInBothDirections) {
  Value* before = add("a", kAbs, x);
  Value* named =
      ops::change_layout(builder, ops::change_layout(builder, before, {1, 0, 2}), {0, 2, 1});
  named->name = "named";
  Value* after = ops::change_layout(builder, named, {1, 2, 0});
  builder.output(after);
  const std::shared_ptr<Graph> copy = clone(*graph);
  rewrite(*copy, {}, Stop());
  for (const Value* value : {before, after}) {
    const Origin& origin = copy->values[value->id].origin;
    EXPECT_EQ(origin.value, named);
    EXPECT_EQ(ops::permute(value->shape(), origin.permutation), named->shape());
  }
}

TEST_F(Rewrite, EntersRegions) {
  const auto region = std::make_shared<Graph>(graph->provenance);
  Builder inner(*region);
  Value* negated = inner.add(Unary{kNegate}, {inner.input({}, {2, 3, 4})});
  inner.output(inner.add(Unary{kNegate}, {negated}));
  Value* condition = builder.input({DType::kBool}, {});
  builder.output(builder.add_node(ops::If{}, {condition, x}, {region, region})[0]);
  rewrite(*graph, {cancel_negations}, Stop());
  EXPECT_EQ(region->outputs, region->inputs);
}

}  // namespace
}  // namespace sanderling::test
