#include "backends/vulkan/stretch_plan.h"

#include <algorithm>

#include "backends/memory_plan.h"
#include "base/checked.h"

namespace sanderling::vulkan {
namespace {

/// Steps count from 1. The inputs arrive at step 0, and the outputs leave after the last.
void plan_arena(StretchPlan& plan, std::int64_t alignment) {
  const Stretch& stretch = plan.stretch;
  const int end = static_cast<int>(stretch.members.size()) + 1;
  std::vector<int> last_reads(stretch.tensors.size());
  for (int step = 1; step < end; ++step) {
    const Stretch::Member& member = stretch.members[step - 1];
    for (const int operand : member.work->operands) last_reads[member.inputs[operand]] = step;
    last_reads[member.output] = step;
  }
  for (const int output : stretch.outputs) last_reads[output] = end;
  std::vector<Lifetime> lifetimes;
  std::vector<Block*> blocks;
  const auto add = [&](Block& block, std::int64_t words, int first, int last) {
    block.bytes = padded_bytes(words);
    blocks.push_back(&block);
    lifetimes.push_back({round_up(block.bytes, alignment), first, last});
  };
  const auto add_tensor = [&](int tensor, int first) {
    const auto [dtype, elements] = stretch.tensors[tensor];
    add(plan.tensors[tensor], elements * words_per_element(dtype), first, last_reads[tensor]);
  };
  for (const int input : stretch.inputs) add_tensor(input, 0);
  add(plan.table_transfer.block, std::ssize(plan.tables), 0, end);
  for (StretchPlan::Member& member : plan.members) {
    if (member.fault) add(member.fault->block, 3, 0, end);
  }
  for (int step = 1; step < end; ++step) {
    add_tensor(stretch.members[step - 1].output, step);
    const auto& words = work_of(stretch.members[step - 1]).schedule.workspace_words;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] > 0) add(plan.members[step - 1].workspaces[i], words[i], step, step);
    }
  }
  const MemoryPlan arena = plan_memory(lifetimes);
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i]->offset = arena.offsets[i];
  plan.arena_bytes = arena.bytes;
}

void plan_staging(StretchPlan& plan) {
  const auto stage = [&](const Block& block) {
    plan.staging_bytes += block.bytes;
    return StretchPlan::Transfer{block, plan.staging_bytes - block.bytes};
  };
  plan.table_transfer = stage(plan.table_transfer.block);
  for (const int input : plan.stretch.inputs) plan.inputs.push_back(stage(plan.tensors[input]));
  for (const int output : plan.stretch.outputs) plan.outputs.push_back(stage(plan.tensors[output]));
  for (StretchPlan::Member& member : plan.members) {
    if (member.fault) member.fault = stage(member.fault->block);
  }
}

void gather_tables(StretchPlan& plan, std::int64_t alignment) {
  constexpr std::int64_t kWordBytes = sizeof(Word);
  std::vector<std::int32_t>& all = plan.tables;
  for (std::size_t index = 0; index < plan.members.size(); ++index) {
    for (const Dispatch& dispatch : work_of(plan.stretch.members[index]).schedule.dispatches) {
      const std::int64_t words = std::ssize(dispatch.table);
      plan.members[index].tables.push_back(
          {std::ssize(all) * kWordBytes, words > 0 ? padded_bytes(words) : 0});
      all.insert(all.end(), dispatch.table.begin(), dispatch.table.end());
      all.resize(round_up(std::ssize(all), alignment / kWordBytes));
    }
  }
}

}  // namespace

StretchPlan plan_stretch(Stretch stretch, Pipelines& pipelines, const Stop& stop) {
  const Device& device = *pipelines.device();
  device.require_usable();
  StretchPlan plan = {std::move(stretch)};
  plan.tensors.resize(plan.stretch.tensors.size());
  for (const Stretch::Member& given : plan.stretch.members) {
    const Schedule& schedule = work_of(given).schedule;
    StretchPlan::Member& member = plan.members.emplace_back();
    if (schedule.report_fault) member.fault = StretchPlan::Transfer{};
    for (const Dispatch& dispatch : schedule.dispatches) {
      stop.check();
      member.pipelines.push_back(pipelines.find(dispatch.specialization));
    }
  }
  gather_tables(plan, device.limits().alignment);
  plan_arena(plan, device.limits().alignment);
  plan_staging(plan);
  return plan;
}

}  // namespace sanderling::vulkan
