// Stops runs of the demo's model: by a timeout, and from another thread.
#include <sanderling/model.h>

#include <chrono>
#include <iostream>
#include <thread>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " resnet18.onnx\n";
    return 2;
  }
  using namespace std::chrono_literals;
  sl::Session session = sl::load(argv[1]).session();
  const sl::Tensor image(sl::DType::kFloat32, {1, 3, 224, 224});
  const auto run_until_stopped = [&](const sl::RunOptions& options) {
    try {
      while (true) session.run({{"image", image}}, options);
    } catch (const sl::Error& error) {
      std::cout << to_string(error.code()) << '\n';
    }
  };

  run_until_stopped({.timeout = 100us});

  const sl::CancelToken token;
  const std::jthread user([token] {
    std::this_thread::sleep_for(50ms);
    token.cancel();
  });
  run_until_stopped({.cancel = token});

  // A stopped run leaves the Session usable.
  session.run({{"image", image}});
  std::cout << "ok\n";
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
