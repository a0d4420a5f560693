#include "formats/tflite/import.h"

#include "formats/tflite/declarations.h"

namespace sanderling::tflite {

Source::Source(ModelBytes model, const Stop& stop) : bytes(std::move(model)) {
  ModelFile file(bytes);
  states_ranks = tflite::states_ranks(file);
  resources = find_resources(file, states_ranks, stop);
}

Import::Import(std::shared_ptr<const Source> shared, const Stop& stop)
    : source(std::move(shared)), stop(stop), file(source->bytes) {
  constexpr std::int64_t kFreeCalls = 10'000;
  constexpr std::int64_t kCallsPerOperator = 16;
  most_calls_ = kFreeCalls;
  for (const schema::Subgraph* subgraph : file.tables(file.root().subgraphs())) {
    most_calls_ += kCallsPerOperator * length(subgraph->operators());
  }
}

void Import::charge_call() {
  if (++calls_ <= most_calls_) return;
  fail(ErrorCode::kLimitExceeded, "subgraphs unfold into more than the limit of {} calls",
       most_calls_);
}

}  // namespace sanderling::tflite
