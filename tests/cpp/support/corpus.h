#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace sanderling::test {

/// For tests that read real files. They skip without the corpus, unless it is required.
class WithCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* given = std::getenv("SANDERLING_CORPUS")) corpus = given;
    if (std::filesystem::is_directory(corpus)) return;
    const char* required = std::getenv("SANDERLING_REQUIRE_CORPUS");
    ASSERT_FALSE(required && required == std::string_view("1")) << "no corpus at " << corpus;
    GTEST_SKIP() << "no corpus: set SANDERLING_CORPUS";
  }

  std::filesystem::path corpus;
};

}  // namespace sanderling::test
