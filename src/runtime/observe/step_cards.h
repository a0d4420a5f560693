#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/binding.h"
#include "runtime/debug_symbols.h"
#include "runtime/observe/recorder.h"

namespace sanderling {

/// Describes the steps of a Program for the profile.
class StepCards {
 public:
  StepCards(const Program& program, Recorder& recorder, const DebugSymbols& symbols);

  /// For each step: its card, or one for each link of a chain. An operator that takes no step, such
  /// as a reshape, is among the sources of the step that feeds it.
  std::vector<std::vector<StepCard>> describe(const Binding& binding) const;
  /// For an instruction that allocates its own outputs, once it has run.
  const StepCard& describe(int instruction, std::span<const Tensor> operands);

 private:
  std::vector<const SourceOperator*> sources_of(int instruction) const;
  StepCard transfer_card(const Binding& binding, const BoundStep& step) const;
  StepCard make_card(int instruction, StepInfo info,
                     const std::vector<const SourceOperator*>& further) const;

  const Program& program_;
  Recorder& recorder_;
  const DebugSymbols& symbols_;
  /// Each source operator with each kind of node that it was imported as.
  std::set<std::pair<const SourceOperator*, std::string_view>> kinds_;
  std::map<int, StepCard> unplanned_;
};

}  // namespace sanderling
