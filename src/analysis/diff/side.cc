#include "analysis/diff/side.h"

#include "analysis/diff/tracer.h"
#include "runtime/observe/observation.h"
#include "runtime/session_state.h"

namespace sanderling::diffing {
namespace {

Segment cut_out(const RunTrace& trace, int point, const Side::IsGiven& is_given) {
  const TraceFrame& frame = trace.frames[trace.points[point].frame];
  return Segment(*frame.graph, {trace.points[point].value}, [&](const Value& value) {
    const auto found = frame.points.find(&value);
    return found == frame.points.end() ? frame.sizes.contains(&value) : is_given(found->second);
  });
}

}  // namespace

Model reference_model(const Model& model, const Stop& stop) {
  const Model::State& original = *Model::State::of(model);
  const std::shared_ptr<Model::State> state(new Model::State{
      original.source, original.imported, original.compiler.for_reference(), original.workers,
      original.flush_subnormals, original.debug_symbols, original.signatures});
  const auto turn = state->compiler.lock(stop);
  Packer packer;
  compile_programs(*state, packer, stop);
  state->source.name +=
      state->source.name.empty() ? "reference operators" : " (reference operators)";
  // The importer's callbacks may refer to what the original holds.
  state->cache_use = Model::State::of(model);
  return Model(state);
}

Side::Side(DiffSubject subject, const std::string& signature) : subject_(std::move(subject)) {
  if (recorded()) {
    name_ = recorded()->name.empty() ? "recorded tensors" : recorded()->name;
    return;
  }
  const Model& model = std::get<Model>(subject_);
  const Model::State& state = *Model::State::of(model);
  name_ = state.source.name.empty() ? state.source.format + " model" : state.source.name;
  signature_index_ = state.signature_index(signature);
  signature_ = &state.signatures[signature_index_];
  session_ = model.session();
}

std::string Side::format() const {
  return session_ ? Session::State::of(*session_).model->source.format : "";
}

DType Side::operand_type() const {
  return session_ ? Session::State::of(*session_).model->compiler.operand_type() : DType::kFloat32;
}

RunTrace Side::run(std::span<const Tensor> inputs, std::int64_t memory_limit, const Stop& stop) {
  if (!session_) return RunTrace::of(*recorded());
  Session::State& session = Session::State::of(*session_);
  Tracer tracer(*session.model, *signature_, memory_limit);
  std::vector<Tensor> outputs;
  session.exclusively([&] {
    const Observation observation(session, tracer, stop);
    // A run that is not kept leaves the state as it began.
    session.run(signature_index_, inputs, {}, stop, [&](std::span<Tensor> results) {
      const ScopedBudget no_budget(nullptr);
      for (const Tensor& result : results) outputs.push_back(copy_of(result, stop));
      return false;
    });
  });
  return tracer.finish(inputs, outputs);
}

Segment& Side::segment_for(const RunTrace& trace, int point, const IsGiven& is_given) {
  const Point& end = trace.points[point];
  Segment fresh = cut_out(trace, point, is_given);
  // What was compiled serves until the graph changes, or the points that are given.
  if (const auto known = replays_.find(end.name); known != replays_.end()) {
    Segment& old = known->second.segment;
    if (old.outputs() == fresh.outputs() && old.inputs() == fresh.inputs()) return old;
    replays_.erase(known);
  }
  Replay replay = {trace.frames[end.frame].owner, std::move(fresh)};
  return replays_.emplace(end.name, std::move(replay)).first->second.segment;
}

bool Side::can_replay(const RunTrace& trace, int point, const IsGiven& is_given) {
  return session_ && segment_for(trace, point, is_given).can_run();
}

std::optional<Tensor> Side::replay(const RunTrace& trace, int point, const IsGiven& is_given,
                                   const Substitute& substitute, const std::optional<Swap>& swap,
                                   const Stop& stop) {
  std::optional<Segment> changed;
  if (swap) changed.emplace(cut_out(trace, point, is_given)).replace(*swap->node, swap->op);
  Segment& segment = changed ? *changed : segment_for(trace, point, is_given);
  const TraceFrame& frame = trace.frames[trace.points[point].frame];
  std::vector<Tensor> inputs;
  for (const Value* input : segment.inputs()) {
    const auto found = frame.points.find(input);
    inputs.push_back(found == frame.points.end() ? frame.sizes.at(input)
                                                 : substitute(found->second));
  }
  Session::State& session = Session::State::of(*session_);
  try {
    return session.exclusively(
        [&] { return segment.run(inputs, session.side_environment(), stop)[0]; });
  } catch (const Error& error) {
    stop.check();
    if (error.code() == ErrorCode::kOutOfMemory || error.code() == ErrorCode::kInternal) throw;
    return std::nullopt;
  }
}

}  // namespace sanderling::diffing
