#include <algorithm>

#include "backends/cpu/chain.h"
#include "runtime/join_steps.h"

namespace sanderling {
namespace {

using cpu::Link;

bool can_link(const BoundStep& step) {
  return step.task && step.task->by_rows.run && step.inputs.size() <= cpu::kMostLinkOperands;
}

class Chainer {
 public:
  Chainer(Binding& binding, int threads)
      : binding_(binding), threads_(threads), last_reads_(binding.slots.size(), -1) {
    for (int index = 0; index < std::ssize(binding.steps); ++index) {
      for (const int input : binding.steps[index].inputs) {
        if (input >= 0) last_reads_[binding.slots[input].root] = index;
      }
    }
  }

  /// For each step, where the stretch that it begins should end for the most saving from there on.
  std::vector<int> choose_ends() const {
    const int count = static_cast<int>(binding_.steps.size());
    std::vector<int> ends(count);
    std::vector<double> savings(count + 1);
    for (int begin = count; begin-- > 0;) {
      ends[begin] = begin + 1;
      savings[begin] = savings[begin + 1];
      std::vector<Link> links;
      int last_read = begin;  // Of the outputs between links.
      for (int last = begin; last < count && add_link(links, begin); ++last) {
        if (last > begin && last_read == last) {
          const double saving = cpu::chain_saving(links, threads_) + savings[last + 1];
          if (saving > savings[begin])
            std::tie(savings[begin], ends[begin]) = std::pair(saving, last + 1);
        }
        if (!can_vanish(binding_.steps[last])) break;
        last_read = std::max(last_read, last_reads_[binding_.steps[last].outputs[0]]);
      }
    }
    return ends;
  }

  BoundStep join(int begin, int end) {
    std::vector<Link> links;
    std::vector<int> inputs;
    for (int index = begin; index < end; ++index) {
      const BoundStep& step = binding_.steps[index];
      add_link(links, begin);
      for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        inputs.push_back(links.back().sources[i] == Link::kOutside ? step.inputs[i] : -1);
      }
      if (index + 1 < end) binding_.slots[step.outputs[0]].place = Slot::Place::kNowhere;
    }
    BoundStep chain = std::move(binding_.steps[end - 1]);
    chain.inputs = std::move(inputs);
    for (int index = begin; index + 1 < end; ++index)
      chain.links.push_back(binding_.steps[index].instruction);
    chain.links.push_back(chain.instruction);
    chain.task = cpu::chain_task(std::move(links), threads_);
    return chain;
  }

 private:
  bool can_vanish(const BoundStep& step) const {
    return step.part == BoundStep::Part::kWhole && last_reads_[step.outputs[0]] >= 0 &&
           binding_.slots[step.outputs[0]].place == Slot::Place::kArena;
  }

  /// Adds the next step to a chain from `begin`, unless it cannot take an operand by rows.
  bool add_link(std::vector<Link>& links, int begin) const {
    const BoundStep& step = binding_.steps[begin + links.size()];
    if (links.size() == cpu::kMostLinks || !can_link(step)) return false;
    const Shape& shape = binding_.slots[step.own_output].shape;
    const RowWork& work = step.task->by_rows;
    Link link = {work,
                 step.task->scratch_bytes,
                 shape[0],
                 shape[1],
                 byte_count(step.node->output()->dtype(), std::span(shape).last(2)),
                 {}};
    for (const int input : step.inputs) {
      const int source =
          input < 0 ? Link::kOutside : source_of(binding_.slots[input].root, begin, links.size());
      if (source != Link::kOutside) {
        const Shape& operand = binding_.slots[input].shape;
        const bool has_window = link.sources.empty() && work.window;
        if (!work.reads_rows || operand != binding_.slots[binding_.slots[input].root].shape ||
            operand[0] != shape[0] || (!has_window && operand[1] != shape[1])) {
          return false;
        }
      }
      link.sources.push_back(source);
    }
    links.push_back(std::move(link));
    return true;
  }

  int source_of(int root, int begin, std::size_t links) const {
    for (std::size_t link = 0; link < links; ++link) {
      if (binding_.steps[begin + link].outputs[0] == root) return static_cast<int>(link);
    }
    return Link::kOutside;
  }

  Binding& binding_;
  int threads_;
  std::vector<int> last_reads_;  // By root slot.
};

}  // namespace

void chain_steps(Binding& binding, int threads) {
  if (std::ranges::none_of(binding.steps, can_link)) return;
  Chainer chainer(binding, threads);
  const std::vector<int> ends = chainer.choose_ends();
  std::vector<BoundStep> steps;
  for (int begin = 0; begin < std::ssize(ends); begin = ends[begin]) {
    steps.push_back(ends[begin] == begin + 1 ? std::move(binding.steps[begin])
                                             : chainer.join(begin, ends[begin]));
  }
  binding.steps = std::move(steps);
}

}  // namespace sanderling
