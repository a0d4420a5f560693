#include "backends/vulkan/recording.h"

#include <algorithm>
#include <cmath>

#include "backends/vulkan/shaders/interface.h"

namespace sanderling::vulkan {
namespace {

constexpr std::uint32_t kBindings = glsl::kTableBinding + 1;

VkDescriptorBufferInfo to_descriptor(const DeviceBuffer& buffer, std::int64_t offset,
                                     std::int64_t bytes) {
  return {buffer.handle(), static_cast<VkDeviceSize>(offset), static_cast<VkDeviceSize>(bytes)};
}

VkDescriptorBufferInfo find_place(const StretchPlan& plan, const DeviceBuffer& arena,
                                  std::size_t index, int place) {
  const Stretch::Member& member = plan.stretch.members[index];
  const StretchPlan::Member& planned = plan.members[index];
  const auto in_arena = [&](const Block& block) {
    return to_descriptor(arena, block.offset, block.bytes);
  };
  if (place == kResult) return in_arena(plan.tensors[member.output]);
  if (place == kWorkspace) return in_arena(planned.workspaces[0]);
  if (place == kOtherWorkspace) return in_arena(planned.workspaces[1]);
  if (place == kFault && planned.fault) return in_arena(planned.fault->block);
  const BufferRange& weights = work_of(member).weights[place];
  return weights.buffer ? to_descriptor(*weights.buffer, weights.offset, weights.bytes)
                        : in_arena(plan.tensors[member.inputs[place]]);
}

/// A model of absurd size gets longer submissions, so that its commands still fit in memory.
std::int64_t work_per_submission(const StretchPlan& plan, const Limits& limits) {
  constexpr double kMostSubmissions = 16384;
  double work = 0;
  for (const Stretch::Member& member : plan.stretch.members) {
    for (const Dispatch& dispatch : work_of(member).schedule.dispatches)
      work += static_cast<double>(dispatch.groups) * static_cast<double>(dispatch.group_work);
  }
  return std::max(limits.submission_work, static_cast<std::int64_t>(work / kMostSubmissions));
}

}  // namespace

Recording::Recording(const StretchPlan& plan, const SessionMemory& memory,
                     const Pipelines& pipelines, bool is_timed, const Stop& stop)
    : device_(pipelines.device()), commands_(device_) {
  cut_into_pieces(plan);
  make_pools(is_timed);
  commands_.begin_submission();
  add_arrivals(plan, memory);
  VkDescriptorSet buffers = VK_NULL_HANDLE;
  for (std::uint32_t index = 0; index < pieces_.size(); ++index) {
    stop.check();
    const Piece& piece = pieces_[index];
    if (piece.begins_submission) commands_.begin_submission();
    if (piece.first_group == 0) buffers = describe_buffers(plan, memory, pipelines, piece);
    if (piece.first_group == 0 || piece.begins_submission) commands_.add_barrier();
    add_piece(plan, pipelines, index, buffers);
  }
  add_departures(plan, memory);
  commands_.finish();
}

void Recording::cut_into_pieces(const StretchPlan& plan) {
  const Limits& limits = device_->limits();
  const std::int64_t budget = work_per_submission(plan, limits);
  std::int64_t spent = 0;
  for (std::size_t member = 0; member < plan.members.size(); ++member) {
    const std::vector<Dispatch>& dispatches =
        work_of(plan.stretch.members[member]).schedule.dispatches;
    for (std::size_t index = 0; index < dispatches.size(); ++index) {
      const Dispatch& dispatch = dispatches[index];
      // A piece too small to keep the device busy would end no sooner.
      const std::int64_t most =
          std::min(std::max(budget / dispatch.group_work, limits.busy_groups), limits.most_groups);
      for (std::int64_t first = 0; first < dispatch.groups; first += most) {
        const std::int64_t groups = std::min(most, dispatch.groups - first);
        const bool is_full = spent > 0 && spent + groups * dispatch.group_work > budget;
        pieces_.push_back({member, index, first, groups, is_full});
        spent = (is_full ? 0 : spent) + groups * dispatch.group_work;
      }
    }
  }
}

void Recording::make_pools(bool is_timed) {
  const Api& api = device_->api();
  const auto sets = static_cast<std::uint32_t>(std::ranges::count(pieces_, 0, &Piece::first_group));
  const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * kBindings};
  const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                           .maxSets = sets,
                                           .poolSizeCount = 1,
                                           .pPoolSizes = &size};
  descriptors_ = device_->make<VkDescriptorPool>(
      api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool, pool, "recording commands");
  if (!is_timed) return;
  if (device_->adapter().timestamp_bits == 0)
    fail(ErrorCode::kUnsupported, "the device has no timestamps, so it cannot be profiled");
  const VkQueryPoolCreateInfo queries = {
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
      .queryType = VK_QUERY_TYPE_TIMESTAMP,
      .queryCount = static_cast<std::uint32_t>(2 * pieces_.size())};
  timestamps_ = device_->make<VkQueryPool>(api.vkCreateQueryPool, api.vkDestroyQueryPool, queries,
                                           "recording commands");
}

VkDescriptorSet Recording::describe_buffers(const StretchPlan& plan, const SessionMemory& memory,
                                            const Pipelines& pipelines, const Piece& piece) const {
  const Api& api = device_->api();
  VkDescriptorSetLayout layout = pipelines.set_layout();
  const VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = descriptors_.get(),
                                            .descriptorSetCount = 1,
                                            .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  device_->require(api.vkAllocateDescriptorSets(device_->handle(), &info, &set),
                   "recording commands");
  const std::vector<int>& places =
      work_of(plan.stretch.members[piece.member]).schedule.dispatches[piece.dispatch].places;
  // Even a binding that is never read needs a buffer.
  std::array<VkDescriptorBufferInfo, kBindings> buffers{};
  buffers.fill(find_place(plan, memory.arena, piece.member, places[1]));
  for (std::size_t binding = 0; binding < places.size(); ++binding) {
    if (places[binding] != kUnused)
      buffers[binding] = find_place(plan, memory.arena, piece.member, places[binding]);
  }
  const Block& table = plan.members[piece.member].tables[piece.dispatch];
  if (table.bytes > 0) {
    buffers[glsl::kTableBinding] =
        to_descriptor(memory.arena, plan.table_transfer.block.offset + table.offset, table.bytes);
  }
  std::array<VkWriteDescriptorSet, kBindings> writes{};
  for (std::uint32_t binding = 0; binding < kBindings; ++binding) {
    writes[binding] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set,
                       .dstBinding = binding,
                       .descriptorCount = 1,
                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                       .pBufferInfo = &buffers[binding]};
  }
  api.vkUpdateDescriptorSets(device_->handle(), kBindings, writes.data(), 0, nullptr);
  return set;
}

void Recording::add_piece(const StretchPlan& plan, const Pipelines& pipelines, std::uint32_t index,
                          VkDescriptorSet buffers) const {
  const Api& api = device_->api();
  const Piece& piece = pieces_[index];
  const Dispatch& dispatch =
      work_of(plan.stretch.members[piece.member]).schedule.dispatches[piece.dispatch];
  VkCommandBuffer commands = commands_.current();
  const auto stamp = [&](std::uint32_t query) {
    if (!is_timed()) return;
    api.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(),
                            query);
  };
  std::array<Word, Pipelines::kPushBytes / sizeof(Word)> push = {
      static_cast<Word>(piece.first_group)};
  static_assert(sizeof(glsl::ProductParameters) < sizeof(push), "these are the most parameters");
  std::ranges::copy(dispatch.parameters, push.begin() + 1);
  stamp(2 * index);
  api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                        plan.members[piece.member].pipelines[piece.dispatch]);
  api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines.layout(), 0, 1,
                              &buffers, 0, nullptr);
  api.vkCmdPushConstants(commands, pipelines.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(push),
                         push.data());
  api.vkCmdDispatch(commands, static_cast<std::uint32_t>(piece.groups), 1, 1);
  stamp(2 * index + 1);
}

void Recording::add_arrivals(const StretchPlan& plan, const SessionMemory& memory) const {
  const Api& api = device_->api();
  commands_.add_barrier();
  if (is_timed()) {
    api.vkCmdResetQueryPool(commands_.current(), timestamps_.get(), 0,
                            static_cast<std::uint32_t>(2 * pieces_.size()));
  }
  const auto arrive = [&](const StretchPlan::Transfer& transfer) {
    commands_.add_copy(memory.staging.handle(), memory.arena.handle(), transfer.staged_at,
                       transfer.block.offset, transfer.block.bytes);
  };
  arrive(plan.table_transfer);
  std::ranges::for_each(plan.inputs, arrive);
  for (const StretchPlan::Member& member : plan.members) {
    if (!member.fault) continue;
    const Block& block = member.fault->block;
    api.vkCmdFillBuffer(commands_.current(), memory.arena.handle(), block.offset, block.bytes, 0);
  }
}

void Recording::add_departures(const StretchPlan& plan, const SessionMemory& memory) const {
  const auto depart = [&](const StretchPlan::Transfer& transfer) {
    commands_.add_copy(memory.arena.handle(), memory.staging.handle(), transfer.block.offset,
                       transfer.staged_at, transfer.block.bytes);
  };
  commands_.add_barrier();
  std::ranges::for_each(plan.outputs, depart);
  for (const StretchPlan::Member& member : plan.members) {
    if (member.fault) depart(*member.fault);
  }
}

void Recording::add_times(std::int64_t* times) const {
  std::vector<std::uint64_t> ticks(2 * pieces_.size());
  device_->require(
      device_->api().vkGetQueryPoolResults(
          device_->handle(), timestamps_.get(), 0, static_cast<std::uint32_t>(ticks.size()),
          std::span(ticks).size_bytes(), ticks.data(), sizeof(std::uint64_t),
          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
      "reading timestamps");
  const Adapter& adapter = device_->adapter();
  const std::uint64_t valid = ~std::uint64_t{0} >> (64 - adapter.timestamp_bits);
  for (std::size_t index = 0; index < pieces_.size(); ++index) {
    const std::uint64_t elapsed = (ticks[2 * index + 1] - ticks[2 * index]) & valid;
    times[pieces_[index].member] +=
        std::llround(static_cast<double>(elapsed) * adapter.tick_nanoseconds);
  }
}

}  // namespace sanderling::vulkan
