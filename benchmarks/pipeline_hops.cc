// Streams items through stages that do nothing, and prints the time and the peak memory.
//
// usage: pipeline_hops STAGES ITEMS CONSUMER_MICROSECONDS
#include <sanderling/pipeline.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace sl = sanderling;
using Clock = std::chrono::steady_clock;

sl::Pipeline make_chain(int stages) {
  sl::PipelineConfig config;
  sl::Endpoint last = {.tensor = "x"};
  for (int stage = 0; stage < stages; ++stage) {
    config.stages.push_back({.name = std::to_string(stage),
                             .function = [](const sl::StageCall& call) { return call.inputs; },
                             .inputs = {{"x", last}}});
    last.stage = std::to_string(stage);
  }
  config.outputs = {{"x", last}};
  return sl::Pipeline(config);
}

/// getrusage() would count the parent process's memory too.
std::string peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") word.clear();
  status >> word;
  return word;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  sl::Pipeline pipeline = make_chain(std::stoi(arguments.at(0)));
  const int items = std::stoi(arguments.at(1));
  const std::chrono::microseconds consumer_time(std::stoi(arguments.at(2)));
  const Clock::time_point start = Clock::now();
  // The producer goes as fast as the pipeline lets it.
  const std::jthread producer([&] {
    for (int item = 0; item < items; ++item)
      pipeline.push({{"x", sl::Tensor(sl::DType::kFloat32, {256})}});
  });
  for (int item = 0; item < items; ++item) {
    pipeline.next()->get();
    for (const Clock::time_point end = Clock::now() + consumer_time; Clock::now() < end;) {
    }
  }
  std::cout << std::chrono::duration<double>(Clock::now() - start).count() << ' '
            << peak_kibibytes() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
