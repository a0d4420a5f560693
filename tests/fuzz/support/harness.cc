// libFuzzer's entry points.
#include "support/harness.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "support/mutate.h"

namespace sanderling::fuzz {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// As in seeds.py.
constexpr std::string_view kSeparator = "\n--part\n";

Parts split(const std::uint8_t* data, std::size_t size) {
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  Parts parts(kTarget.parts.size());
  for (std::string_view& part : parts) {
    part = rest.substr(0, rest.find(kSeparator));
    rest.remove_prefix(std::min(rest.size(), part.size() + kSeparator.size()));
  }
  return parts;
}

fs::path make_scratch_folder() {
  const char* work = std::getenv("SANDERLING_FUZZ_WORK");
  if (work == nullptr) {
    std::fputs("SANDERLING_FUZZ_WORK is not set; run this through tools/fuzz.py\n", stderr);
    std::_Exit(2);
  }
  const fs::path folder = fs::path(work) / "scratch" / std::to_string(getpid());
  fs::remove_all(folder);
  fs::create_directories(folder);
  fs::copy(fs::path(work) / "fixtures", folder, fs::copy_options::recursive);
  return folder;
}

}  // namespace

bool attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    static const bool is_verbose = std::getenv("SANDERLING_FUZZ_VERBOSE") != nullptr;
    if (is_verbose) std::fprintf(stderr, "refused: %s\n", error.what());
    if (error.code() != ErrorCode::kInternal) return false;
    std::fprintf(stderr, "FINDING: %s\n", error.what());
    std::abort();
  }
}

fs::path scratch(std::string_view name) {
  static const fs::path folder = make_scratch_folder();
  return folder / name;
}

fs::path write_scratch(std::string_view name, std::string_view content) {
  // A new file, since the last may still be mapped.
  fs::remove(scratch(name));
  std::ofstream(scratch(name), std::ios::binary) << content;
  return scratch(name);
}

LoadOptions quick_load() { return {.threads = 1, .timeout = 300ms}; }

SessionOptions small_session() { return {.memory_limit = 16 << 20, .allowed_folder = scratch("")}; }

RunOptions quick_run() { return {.timeout = 30ms}; }

void touch(const TensorView& tensor) {
  if (tensor.dtype() == DType::kString) return;
  static std::vector<std::byte> copy;
  copy.assign(tensor.bytes().begin(), tensor.bytes().end());
}

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  attempt([&] { kTarget.run(split(data, size)); });
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                    unsigned seed) {
  Random random(seed);
  const Parts parts = split(data, size);
  // The first part is the one under test, and the others support it.
  std::size_t chosen = random.one_in(2) ? 0 : random.below(parts.size());
  if (parts[chosen].empty() && !random.one_in(8)) chosen = 0;
  std::string result;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::string part(parts[i]);
    if (i == chosen) mutate(part, kTarget.parts[i], random);
    result.append(i == 0 ? "" : kSeparator).append(part);
  }
  return result.copy(reinterpret_cast<char*>(data), most);
}

// NOLINTEND(readability-identifier-naming)
}

}  // namespace sanderling::fuzz
