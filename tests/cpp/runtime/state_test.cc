#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "ops/state.h"
#include "support/models.h"
#include "support/stateful_model.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

namespace fs = std::filesystem;
using enum ErrorCode;
using testing::ElementsAre;
using namespace std::chrono_literals;

std::string contents_of(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

class StateTest : public testing::Test {
 public:
  StateTest() { fs::create_directories(folder); }
  ~StateTest() override { fs::remove_all(folder); }

  Outputs add(const std::vector<float>& x, float count = 0, RunOptions options = {}) {
    options.signature = "add";
    return session.run({{"x0", floats(x)}, {"x1", number(count)}}, options);
  }
  std::vector<double> total() { return numbers(session.read_variable("total")); }
  std::optional<ErrorCode> run_on(const char* signature, const fs::path& path) {
    return error_from([&] { session.run({{"x0", text(path)}}, {.signature = signature}); });
  }
  std::optional<ErrorCode> restore_from(const std::string& bytes) {
    std::ofstream(folder / "changed", std::ios::binary) << bytes;
    return error_from([&] { session.restore_state(folder / "changed"); });
  }
  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  fs::path folder = fs::path(testing::TempDir()) / ("state_test_" + std::to_string(getpid()));
  fs::path file = folder / "state.safetensors";
  Model model = accumulator(2);
  Session session = model.session();
};

TEST_F(StateTest, SignaturesShareVariablesAndSessionsDoNot) {
  Runner last = session.runner("last");
  EXPECT_EQ(error_from([&] { last.invoke(); }), kUnassignedVariable);
  const Outputs first = add({1, 2});
  EXPECT_THAT(numbers(add({3, 4})[0]), ElementsAre(14, 16));
  EXPECT_THAT(numbers(first[0]), ElementsAre(11, 12));
  EXPECT_THAT(numbers(last.invoke()[0]), ElementsAre(3, 4));
  EXPECT_THAT(numbers(model.session().read_variable("total")), ElementsAre(10, 10));
}

TEST_F(StateTest, VariablesAreListedWrittenAndReset) {
  ASSERT_EQ(session.variables().size(), 2);
  EXPECT_EQ(session.variables()[1].name, "last");
  EXPECT_EQ(session.variables()[1].bytes, 8);
  session.write_variable("total", floats({5, 6}));
  session.read_variable("total").mutable_values<float>()[0] = -1;
  const auto write = [&](const char* name, const Tensor& value) {
    return error_from([&] { session.write_variable(name, value); });
  };
  EXPECT_EQ(write("other", floats({1, 2})), kUnknownName);
  EXPECT_EQ(write("total", floats({1})), kWrongShape);
  EXPECT_EQ(write("total", Tensor(DType::kInt32, {2})), kWrongType);
  EXPECT_THAT(numbers(add({1, 1})[0]), ElementsAre(6, 7));
  session.reset();
  EXPECT_THAT(total(), ElementsAre(10, 10));
  EXPECT_EQ(error_from([&] { session.read_variable("last"); }), kUnassignedVariable);
}

TEST_F(StateTest, ARunThatFailsAfterAssigningChangesNothing) {
  EXPECT_EQ(error_from([&] { add({1, 1}, 0.5, {.timeout = 20ms}); }), kDeadlineExceeded);
  EXPECT_EQ(error_from([&] { session.read_variable("last"); }), kUnassignedVariable);
  add({1, 2});
  Runner runner = session.runner("add");
  runner.bind_output("y1", {});
  EXPECT_EQ(error_from([&] { runner.invoke({{"x0", floats({5, 5})}, {"x1", number(0)}}); }),
            kWrongByteCount);
  session.prewarm({}, {.signature = "add"});
  EXPECT_THAT(total(), ElementsAre(11, 12));
  EXPECT_THAT(numbers(session.read_variable("last")), ElementsAre(1, 2));
}

TEST_F(StateTest, ARunCancelledAtAnyCheckChangesNothing) {
  int checks = 0;
  for (;; ++checks) {
    const RunOptions options = {.should_abort = [left = checks]() mutable { return left-- == 0; },
                                .polling_period = 0s};
    const auto code = error_from([&] { add({1, 2}, 2, options); });
    if (!code) break;
    ASSERT_EQ(code, kCancelled);
    ASSERT_THAT(total(), ElementsAre(10, 10));
  }
  EXPECT_GT(checks, 10);
  EXPECT_THAT(total(), ElementsAre(11, 12));
}

TEST_F(StateTest, SavedStateReplacesEveryVariable) {
  session.save_state(folder / "fresh");
  add({1, 2});
  session.save_state(file);
  session = accumulator(2).session();
  session.restore_state(file);
  EXPECT_THAT(numbers(session.read_variable("last")), ElementsAre(1, 2));
  EXPECT_THAT(numbers(add({1, 1})[0]), ElementsAre(12, 13));
  session.restore_state(folder / "fresh");
  EXPECT_THAT(total(), ElementsAre(10, 10));
  EXPECT_EQ(error_from([&] { session.read_variable("last"); }), kUnassignedVariable);
  EXPECT_EQ(file_count(), 2);
}

TEST_F(StateTest, OtherStateIsRefused) {
  accumulator(2, {}, /*file=*/1).session().save_state(file);
  EXPECT_EQ(error_from([&] { session.restore_state(file); }), kStateMismatch);
  EXPECT_EQ(run_on("restore", file), kStateMismatch);
  EXPECT_EQ(run_on("save", file), std::nullopt);
  EXPECT_EQ(error_from([&] { session.restore_state(file); }), kStateMismatch);
  session.save_state(file);
  std::string newer = contents_of(file);
  newer.replace(newer.find(R"("version":"1")"), 13, R"("version":"2")");
  EXPECT_EQ(restore_from(newer), kUnsupported);
  EXPECT_EQ(error_from([&] { session.restore_state(folder / "absent"); }), kFileAccess);
  EXPECT_EQ(error_from([&] { session.save_state(folder / "absent" / "state"); }), kFileAccess);
  EXPECT_EQ(error_from([&] { session.save_state(folder); }), kFileAccess);
}

TEST_F(StateTest, EveryCutAndEveryChangedByteIsRefused) {
  add({1, 2});
  session.save_state(file);
  add({1, 2});
  const std::string whole = contents_of(file);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_EQ(restore_from(whole.substr(0, at)), kInvalidFile) << at;
    std::string changed = whole;
    changed[at] ^= 0x10;
    EXPECT_THAT(restore_from(changed), testing::AnyOf(kInvalidFile, kStateMismatch, kUnsupported))
        << at;
  }
  EXPECT_EQ(restore_from(whole + "more"), kInvalidFile);
  EXPECT_THAT(total(), ElementsAre(12, 14));
}

TEST_F(StateTest, AKillInMidWriteLeavesAWholeFile) {
  constexpr std::int64_t kSize = 1 << 20;
  session = accumulator(kSize, {.threads = 1}).session();
  session.save_state(file);
  // The unfinished file stays behind only if the kill came between its start and its renaming.
  for (int attempt = 0; attempt < 100 && file_count() == 1; ++attempt) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      error_from([&] {
        for (int value = 0; value < 1000; ++value) {
          session.write_variable("total", floats(std::vector(kSize, static_cast<float>(value))));
          session.save_state(file);
        }
      });
      _exit(1);
    }
    while (file_count() == 1) ASSERT_EQ(waitpid(child, nullptr, WNOHANG), 0);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    session.restore_state(file);
    const std::vector<double> values = total();
    ASSERT_EQ(std::ranges::count(values, values[0]), kSize);
  }
  EXPECT_EQ(file_count(), 2);
}

TEST_F(StateTest, AModelSavesAndRestoresAtThePathThatItIsGiven) {
  add({1, 2});
  EXPECT_EQ(run_on("save", file), std::nullopt);
  session = model.session();
  EXPECT_EQ(run_on("restore", file), std::nullopt);
  EXPECT_THAT(total(), ElementsAre(11, 12));
  EXPECT_EQ(run_on("save", ""), kFileAccess);
  EXPECT_EQ(run_on("save", file.string() + '\0' + "x"), kFileAccess);
}

TEST_F(StateTest, APathOfTheModelsOwnNeedsAnAllowedFolder) {
  model = model_of(build_graph([&](Builder& b) {
    b.input({DType::kString}, {});
    b.add_node(ops::SaveTensors{{"one"}}, {b.constant(text(file)), b.constant(number(1))});
  }));
  session = model.session();
  EXPECT_EQ(run_on("", folder), kPathNotAllowed);
  EXPECT_EQ(file_count(), 0);
  session = model.session({.allowed_folder = folder});
  EXPECT_EQ(run_on("", ""), std::nullopt);
  EXPECT_TRUE(fs::exists(file));
  EXPECT_EQ(error_from([&] { model.session({.allowed_folder = file}); }), kFileAccess);
}

TEST_F(StateTest, NoPathLeadsOutOfTheAllowedFolder) {
  const fs::path inside = folder / "allowed";
  fs::create_directories(inside / "sub");
  fs::create_directories(folder / "allowed_too");
  ASSERT_EQ(run_on("save", file), std::nullopt);
  const std::string before = contents_of(file);
  fs::create_directory_symlink(folder, inside / "up");
  fs::create_symlink(file, inside / "link");
  fs::create_symlink(folder / "new", inside / "dangling");
  session = model.session({.allowed_folder = inside / ""});
  add({1, 1});
  for (const char* path :
       {"../state.safetensors", "sub/../../new", "../allowed_too/new", "link", "up/new",
        "up/state.safetensors", "absent/../link", "absent/../up/new"}) {
    EXPECT_EQ(run_on("save", inside / path), kPathNotAllowed) << path;
    EXPECT_EQ(run_on("restore", inside / path), kPathNotAllowed) << path;
  }
  for (const char* path : {"new", "sub/new", "sub/../other", "up/allowed/third", "dangling"}) {
    EXPECT_EQ(run_on("save", inside / path), std::nullopt) << path;
  }
  EXPECT_EQ(contents_of(file), before);
  EXPECT_EQ(file_count(), 3);
}

}  // namespace
}  // namespace sanderling::test
