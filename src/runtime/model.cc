#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/hash.h"
#include "runtime/model_state.h"
#include "runtime/plan_report.h"
#include "runtime/signature.h"

namespace sanderling {

std::size_t Model::State::signature_index(std::string_view key) const {
  return find_signature(signatures, key);
}

std::uint64_t Model::State::hash(const Stop& stop) const {
  if (known_hash == 0) known_hash = hash_of(std::array{source.file.bytes()}, stop);
  return known_hash;
}

Model::Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const std::string& Model::format() const { return state_->source.format; }
const Recipe& Model::recipe() const { return state_->source.recipe; }
int Model::threads() const { return state_->workers.threads; }
const Metadata& Model::metadata() const { return state_->imported.metadata; }
const std::vector<Signature>& Model::signatures() const { return state_->signatures; }

const Signature& Model::signature(std::string_view key) const {
  return state_->signatures[state_->signature_index(key)];
}

std::map<std::string, std::int64_t> Model::operator_counts() const {
  return state_->imported.operator_counts;
}

Plan Model::plan(std::string_view signature, const std::map<std::string, Shape>& shapes) const {
  const std::size_t index = state_->signature_index(signature);
  return {std::string(to_string(state_->compiler.instruction_set())),
          report_steps(state_->programs[index], input_shapes(state_->signatures[index], shapes))};
}

std::string_view version() { return SANDERLING_VERSION; }

}  // namespace sanderling
