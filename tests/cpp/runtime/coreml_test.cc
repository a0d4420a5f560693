// The Core ML importer under the sanitizers. tests/python checks what it computes.
#include <gmock/gmock.h>
#include <sanderling/model.h>
#include <sanderling/session.h>

#include <random>

#include "base/mapped_file.h"
#include "support/corpus.h"

namespace sanderling::test {
namespace {

class CoreMlTest : public WithCorpus {
 protected:
  /// Loads copies of a model that are cut short, or have a few bytes changed.
  int count_refusals(const std::filesystem::path& path, const LoadOptions& options) const {
    const MappedFile file(corpus / "coreml" / path);
    const std::span<const std::byte> whole = file.bytes();
    std::mt19937 random(whole.size());
    int refusals = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<std::byte> bytes(whole.begin(), whole.end());
      if (trial % 4 == 0) bytes.resize(random() % bytes.size() + 1);
      // A NeuralNetwork is mostly weights, but for its start.
      const std::size_t reach = trial % 4 == 1 ? 400 : bytes.size();
      for (int change = 0; change < trial % 4; ++change)
        bytes[random() % reach] ^= std::byte{1} << random() % 8;
      try {
        load(bytes, options);
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
        ++refusals;
      }
    }
    return refusals;
  }

  static constexpr int kTrials = 80;
};

TEST_F(CoreMlTest, RunsALoopOverLists) {
  Session session = load(corpus / "coreml/dtln_aec_128_1.mlpackage").session();
  const Tensor frame(DType::kFloat32, {1, 1, 257});
  const Tensor state(DType::kFloat32, {1, 2, 128, 2});
  const Outputs outputs =
      session.run({{"mic_magnitude", frame}, {"lpb_magnitude", frame}, {"states_in", state}});
  EXPECT_EQ(outputs["Identity"].shape(), frame.shape());
  EXPECT_EQ(outputs["Identity_1"].shape(), state.shape());
}

TEST_F(CoreMlTest, RefusesADamagedNetwork) {
  EXPECT_GE(count_refusals("mnist_cnn.mlmodel", {.optimize = false}), kTrials / 4);
}

TEST_F(CoreMlTest, RefusesADamagedProgram) {
  const std::filesystem::path folder = "dtln_aec_128_1.mlpackage/Data/com.apple.CoreML";
  const auto weights =
      std::make_shared<const MappedFile>(corpus / "coreml" / folder / "weights/weight.bin");
  LoadOptions options{.optimize = false};
  options.external_data["weights/weight.bin"] = {weights->bytes(), weights};
  EXPECT_GE(count_refusals(folder / "model.mlmodel", options), kTrials / 4);
}

}  // namespace
}  // namespace sanderling::test
