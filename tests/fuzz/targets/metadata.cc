// What describes a model: the metadata in each format, a preprocessing configuration, debug symbols
// and a Core ML package's manifest. The second part's first letter says which the first part is.
#include <sanderling/classifier.h>

#include <array>

#include "support/harness.h"

namespace sanderling::fuzz {
namespace {

void classify(const Model& model, const ClassifierOptions& options) {
  constexpr std::array<std::uint8_t, 5 * 3 * 3> kPixels = {1, 2, 3};
  Session session = model.session(small_session());
  Classifier classifier(session, options);
  classifier.classify(ImageView{kPixels, 5, 3}, quick_run());
}

void run(const Parts& parts) {
  LoadOptions options = quick_load();
  if (parts[1].starts_with("c")) {
    classify(load(scratch("classifier.onnx"), options),
             {.preprocess = {.config_file = write_scratch("config.json", parts[0])}});
  } else if (parts[1].starts_with("d")) {
    options.debug_symbols = write_scratch("symbols.json", parts[0]);
    Session session = load(scratch("classifier.onnx"), options).session();
    session.run({{"x", Tensor(DType::kFloat32, {1, 3, 4, 4})}}, {.profile = true});
    to_json(session.profile());
  } else if (parts[1].starts_with("p")) {
    write_scratch("model.mlpackage/Manifest.json", parts[0]);
    load(scratch("model.mlpackage"), options);
  } else {
    classify(load(bytes_of(parts[0]), options), {});
  }
}

}  // namespace

const Target kTarget = {{Syntax::kAny, Syntax::kBytes}, run};

}  // namespace sanderling::fuzz
