#include "passes/partition.h"

#include <set>

#include "ops/shape.h"
#include "sketch.h"

namespace sanderling::test {
namespace {

/// A device that has all but sines, and nothing with effects.
std::string refuse_sines(const Node& node) {
  const auto* unary = node.op.as<ops::Unary>();
  return (unary && unary->function == kSin) || node.op.has_effects() ? "it is refused" : "";
}

/// A letter for each node, in their new order: a partition's number, or "c" for the CPU.
std::string share_out(Graph& graph, const passes::PartitionOptions& options) {
  std::string letters;
  for (const passes::Placement& placement : passes::partition(graph, refuse_sines, options, Stop()))
    letters += placement.partition < 0 ? "c" : std::to_string(placement.partition);
  return letters;
}

/// Three branches, each with a sine in its middle.
void add_branches(Sketch& s) {
  Value* x = s.input({100});
  for (int branch = 0; branch < 3; ++branch)
    s.builder.output(s.unary(kAbs, s.unary(kSin, s.unary(kExp, x))));
}

TEST(Partition, ClusteringGathersEachSidesNodes) {
  Sketch s;
  add_branches(s);
  EXPECT_EQ(share_out(*s.graph, {.offload_small = true}), "000ccc111");
}

TEST(Partition, WithoutClusteringTheOrderIsKept) {
  Sketch s;
  add_branches(s);
  EXPECT_EQ(share_out(*s.graph, {.clustering = false, .offload_small = true}), "0c11c22c3");
}

TEST(Partition, TheCpuGoesFirstIfThatSavesAPartition) {
  Sketch s;
  Value* x = s.input({100});
  Value* early = s.unary(kAbs, x);
  s.builder.output(s.binary(kAdd, early, s.unary(kSin, x)));
  EXPECT_EQ(share_out(*s.graph, {.offload_small = true}), "c00");
}

TEST(Partition, ReshapesAndSizesDoNotDivideOne) {
  Sketch s;
  Value* x = s.unary(kAbs, s.input({-10, 10}));
  Value* sizes = s.add(ops::ShapeOf{{Dim::symbol(1), Dim::symbol(0)}, {2}}, {x});
  s.builder.output(s.unary(kExp, s.add(ops::Reshape{}, {x, sizes})));
  EXPECT_EQ(share_out(*s.graph, {.clustering = false, .offload_small = true}), "0000");
}

TEST(Partition, SmallOnesStayOnTheCpu) {
  Sketch s;
  Value* x = s.unary(kSin, s.unary(kAbs, s.input({1, 200, 200, 16})));
  s.builder.output(s.conv(x, s.constant({16, 3, 3, 16})));
  EXPECT_EQ(share_out(*clone(*s.graph), {}), "cc0");
  EXPECT_EQ(share_out(*s.graph, {.offload_small = true}), "0c1");
}

TEST(Partition, RandomGraphsKeepTheirResultsAndGetNoMorePartitions) {
  const auto count = [](const std::string& letters) {
    return std::set(letters.begin(), letters.end()).size();
  };
  for (int seed = 0; seed < 200; ++seed) {
    Sketch s(seed);
    std::vector values = {s.input({70})};
    const auto any = [&] { return values[s.random.between(0, std::ssize(values) - 1)]; };
    for (int node = 0; node < 16; ++node) {
      Value* x = any();
      values.push_back(s.random.chance(0.3F) ? s.unary(kSin, x) : s.binary(kSubtract, x, any()));
      s.builder.output(values.back());
    }
    const std::shared_ptr<Graph> clustered = clone(*s.graph);
    EXPECT_LE(count(share_out(*clustered, {.offload_small = true})),
              count(share_out(*s.graph, {.clustering = false, .offload_small = true})));
    EXPECT_TRUE(close(run_reference(*clustered, s.inputs).back(),
                      run_reference(*s.graph, s.inputs).back()));
  }
}

}  // namespace
}  // namespace sanderling::test
