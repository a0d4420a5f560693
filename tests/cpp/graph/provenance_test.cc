#include "graph/provenance.h"

#include <gtest/gtest.h>

namespace sanderling::test {
namespace {

TEST(Provenance, ListsEachOperatorOnceInTheFilesOrder) {
  Provenance provenance;
  const Sources conv = provenance.add({"conv", "Conv", "main/conv"});
  const Sources relu = provenance.add({"relu", "Relu", "main/relu"});
  const Sources both = provenance.merge(provenance.merge(relu, Sources::kNone), conv);
  EXPECT_EQ(provenance.describe(provenance.merge(both, relu)), "Conv 'conv' + Relu 'relu'");
  EXPECT_TRUE(provenance.list({Sources::kNone}).empty());
}

TEST(Provenance, ListsADeepSetThatSharesItsParts) {
  constexpr int kCount = 50'000;
  Provenance provenance;
  Sources all = Sources::kNone;
  for (int i = 0; i < kCount; ++i) {
    all = provenance.merge(all, provenance.merge(all, provenance.add({"a", "Add", "a"})));
  }
  EXPECT_EQ(provenance.list({all}).size(), kCount);
  EXPECT_TRUE(provenance.describe(all).ends_with("and 49996 more"));
}

}  // namespace
}  // namespace sanderling::test
