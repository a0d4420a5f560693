#include "io/npz.h"

#include <gmock/gmock.h>
#include <sanderling/tensor_file.h>
#include <unistd.h>
#include <zip.h>

#include <fstream>

#include "io/npy.h"
#include "support/models.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class NpzTest : public testing::Test {
 public:
  NpzTest() { fs::create_directories(folder); }
  ~NpzTest() override { fs::remove_all(folder); }

  std::string contents() const {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  /// Empty if the bytes load.
  std::string refusal_of(const std::string& bytes) const {
    std::ofstream(path, std::ios::binary) << bytes;
    try {
      load_npz(path);
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  /// As numpy.savez_compressed does.
  void write_deflated(const char* name, const std::string& bytes) const {
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    zip_file_add(archive, name, zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    ASSERT_EQ(zip_close(archive), 0);
  }

  const fs::path folder = fs::path(testing::TempDir()) / ("npz_" + std::to_string(getpid()));
  const fs::path path = folder / "tensors.npz";
  const Stop never;
};

TEST_F(NpzTest, TensorsComeBackInOrder) {
  Random random(1);
  const std::vector<NamedTensor> tensors = {{"z/ç:0", random.tensor(DType::kFloat32, {300, 500})},
                                            {"\xff", random.tensor(DType::kInt8, {})},
                                            {"a.npy", random.tensor(DType::kInt64, {3, 0})}};
  save_npz(path, tensors);
  const std::vector<NamedTensor> loaded = load_npz(path);
  ASSERT_EQ(loaded.size(), tensors.size());
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    EXPECT_EQ(loaded[i].name, tensors[i].name);
    EXPECT_TRUE(close(loaded[i].tensor, tensors[i].tensor));
  }
  save_npz(path, {});
  EXPECT_TRUE(load_npz(path).empty());
}

TEST_F(NpzTest, ReadsDeflatedEntries) {
  const Tensor zeros(DType::kFloat32, {1 << 18});
  write_deflated("zeros.npy", io::to_npy(zeros).header + std::string(zeros.bytes().size(), '\0'));
  ASSERT_LT(fs::file_size(path), 10000);
  EXPECT_TRUE(close(load_npz(path).at(0).tensor, zeros));
}

TEST_F(NpzTest, ARefusedTensorLeavesTheWriterUsable) {
  io::NpzWriter writer(path);
  writer.add("a", number(1), never);
  EXPECT_EQ(error_from([&] { writer.add("a", number(2), never); }), ErrorCode::kInvalidArgument);
  EXPECT_EQ(error_from([&] { writer.add(std::string(70000, 'b'), number(2), never); }),
            ErrorCode::kLimitExceeded);
  EXPECT_FALSE(fs::exists(path));
  writer.commit(never);
  EXPECT_EQ(load_npz(path).size(), 1);
}

TEST_F(NpzTest, NothingIsLeftWithoutACommit) {
  io::NpzWriter(path).add("a", number(1), never);
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(NpzTest, BadFilesAreRefusedWithTheCause) {
  write_deflated("notes.txt", "words");
  EXPECT_THAT(refusal_of(contents()), HasSubstr("entry 'notes.txt': it is not a NumPy .npy file"));
  EXPECT_THAT(refusal_of(""), HasSubstr("tensors.npz': it is empty"));
  EXPECT_THAT(refusal_of("1,2,3"), HasSubstr("not a NumPy .npz file"));
  EXPECT_THAT(refusal_of(io::to_npy(number(1)).header), HasSubstr("np.savez"));
}

TEST_F(NpzTest, NoDamageGivesAnotherTensor) {
  const Tensor tensor = floats({1, 2, 3});
  save_npz(path, std::array{NamedTensor{"a", tensor}});
  const std::string whole = contents();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_NE(refusal_of(whole.substr(0, at)), "") << at;
    std::string changed = whole;
    changed[at] ^= 0x40;
    if (!refusal_of(changed).empty()) continue;
    EXPECT_TRUE(close(load_npz(path).at(0).tensor, tensor)) << at;
  }
}

}  // namespace
}  // namespace sanderling::test
