#include "graph/dim.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace sanderling::test {
namespace {

const Dim kA = Dim::symbol(0);
const Dim kB = Dim::symbol(1);

TEST(Dim, CancelsWhatWindowsAndReshapesDo) {
  EXPECT_EQ(kA + 2 - 3 + 1, kA);
  EXPECT_EQ(kA * kB, kB * kA);
  EXPECT_EQ(kA + kA, kA * 2);
  EXPECT_EQ(kA - kA, 0);
  EXPECT_EQ(floor_divide(kA * 6 + 4, 3), kA * 2 + 1);
  EXPECT_EQ(floor_divide(product(Dims{kA, 12, kB}), kB * 4), kA * 3);
  EXPECT_EQ(minimum(kA, kA + 1), kA);
  EXPECT_EQ(maximum(kA, 0), kA);
}

TEST(Dim, ClaimsNothingThatItCannotProve) {
  EXPECT_NE(floor_divide(kA, 2) * 2, kA);
  EXPECT_NE(broadcast(kA, kB), kA);
  EXPECT_EQ(broadcast(broadcast(kA, kB), broadcast(kB, kA)), broadcast(kA, kB));
  EXPECT_EQ(broadcast(kB, broadcast(kA, kB)), broadcast(kA, kB));
  EXPECT_NE(broadcast(broadcast(kA, kB) + 1, kA), broadcast(kA, kB) + 1);
  EXPECT_FALSE(provably_differ(kA, kB));
  EXPECT_FALSE((kA - 1).is_non_negative());
}

TEST(Dim, UnknownEqualsOnlyItsCopies) {
  const Dim unknown = Dim::unknown();
  EXPECT_EQ(unknown + 1 - unknown, 1);
  EXPECT_NE(unknown, Dim::unknown());
  EXPECT_FALSE((unknown * kA).is_known());
}

TEST(Dim, LongExpressionBecomesUnknown) {
  Dim size = kA;
  for (int i = 0; i < 1000; ++i) size = floor_divide(size + size * kB, 3);
  EXPECT_FALSE(size.is_known());
}

TEST(Dim, OverflowAndDivisionByZeroAreErrors) {
  EXPECT_THROW(kA * std::numeric_limits<std::int64_t>::max() * 2, Error);
  EXPECT_THROW(floor_divide(kA, 0), Error);
}

/// An expression beside what plain arithmetic gives for it.
struct Term {
  Dim expression;
  std::int64_t value;
};

Term combine(int operation, const Term& a, const Term& b) {
  const Dim& x = a.expression;
  const Dim& y = b.expression;
  switch (operation) {
    case 0: return {x + y, a.value + b.value};
    case 1: return {x - y, a.value - b.value};
    case 2: return {x * y, a.value * b.value};
    case 3: return {minimum(x, y), std::min(a.value, b.value)};
    case 4: return {maximum(x, y), std::max(a.value, b.value)};
    default: break;
  }
  if (b.value == 0) return a;
  const double quotient = static_cast<double>(a.value) / static_cast<double>(b.value);
  return {floor_divide(x, y), static_cast<std::int64_t>(std::floor(quotient))};
}

RC_GTEST_PROP(Dim, AgreesWithArithmetic, ()) {
  const auto between = [](int lowest, int highest) {
    return *rc::gen::resize(100, rc::gen::inRange(lowest, highest + 1));
  };
  const Dims symbols = {between(0, 9), between(0, 9)};
  std::vector<Term> terms = {{kA, symbols[0].value()}, {kB, symbols[1].value()}};
  for (const int constant : {between(-4, 4), between(1, 4)}) terms.push_back({constant, constant});
  for (int count = 4; count < 30; ++count) {
    const int operation = between(0, 5);
    const Term& left = terms[between(0, count - 1)];
    const Term term = combine(operation, left, terms[between(0, count - 1)]);
    RC_ASSERT(!term.expression.is_non_negative() || term.value >= 0);
    if (!term.expression.is_known() || std::abs(term.value) > 1000) break;
    RC_ASSERT(term.expression.substitute(symbols).value() == term.value);
    terms.push_back(term);
  }
}

}  // namespace
}  // namespace sanderling::test
