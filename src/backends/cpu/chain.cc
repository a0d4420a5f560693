#include "backends/cpu/chain.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "backends/cpu/grid.h"
#include "base/buffer.h"
#include "base/checked.h"

namespace sanderling::cpu {
namespace {

/// What a core's own cache can be trusted to hold, and the part of it for the rows between links.
constexpr std::int64_t kCacheBytes = 768 << 10;
constexpr std::int64_t kRowBytes = 320 << 10;
constexpr std::int64_t kTilesPerThread = 2;
/// In an image. Binding visits each.
constexpr std::int64_t kMostTiles = 1 << 16;
/// Costs in cycles: threads meeting, a link's call, a byte moved, and a byte that leaves a core's
/// cache and returns.
constexpr double kBarrier = 3000;
constexpr double kCall = 200;
constexpr double kMove = 1.0 / 24;
constexpr double kSpill = 1.0 / 12;

/// Some rows of each link's output, within one image.
using Rows = std::array<Range, kMostLinks>;

Range rows_under(const RowWork::Window& window, Range outputs, std::int64_t height) {
  const std::int64_t top = outputs.first * window.stride - window.pad_before;
  const std::int64_t first = std::clamp<std::int64_t>(top, 0, height);
  const std::int64_t bottom = top + (outputs.count - 1) * window.stride + window.span;
  return {first, std::clamp(bottom, first, height) - first};
}

Range hull(Range a, Range b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const std::int64_t first = std::min(a.first, b.first);
  return {first, std::max(a.end(), b.end()) - first};
}

/// The part of `needed` that must be made. Held rows serve only if they come first.
Range missing(Range needed, Range held) {
  if (needed.first < held.first || needed.first >= held.end()) return needed;
  return {held.end(), std::max<std::int64_t>(needed.end() - held.end(), 0)};
}

/// What each link must hold for the last to make these rows.
Rows rows_needed(std::span<const Link> links, Range outputs, const Rows& held = {}) {
  Rows needed = {};
  needed[links.size() - 1] = outputs;
  for (std::size_t index = links.size(); index-- > 0;) {
    const Link& link = links[index];
    const Range made = missing(needed[index], held[index]);
    for (std::size_t operand = 0; operand < link.sources.size() && made.count > 0; ++operand) {
      const int source = link.sources[operand];
      if (source == Link::kOutside) continue;
      needed[source] =
          hull(needed[source], operand == 0 && link.work.window
                                   ? rows_under(*link.work.window, made, links[source].height)
                                   : made);
    }
  }
  return needed;
}

/// How an image is cut, and what a tile in the middle of it takes.
struct Cut {
  std::int64_t tiles = 1;
  std::int64_t held_bytes = 0;
  std::int64_t kept_bytes = 0;  // From the tile before.
  double cycles = 0;            // Of one image, with no row made twice.
  double fresh_cycles = 0;      // What a tile costs more if it follows none.

  Cut(std::span<const Link> links, int threads) {
    const std::int64_t height = links.back().height;
    std::int64_t bytes = 0;
    for (const Link& link : links) {
      cycles += link.work.cycles * static_cast<double>(link.height);
      if (&link != &links.back()) bytes += link.row_bytes * link.height;
    }
    const std::int64_t images = links.back().images;
    const std::int64_t shared = threads > 1 ? divide_up(threads * kTilesPerThread, images) : 1;
    tiles = std::max({divide_up(bytes, kRowBytes), shared,
                      static_cast<std::int64_t>(cycles / (2 * kLongestTile))});
    tiles = std::min(images == 1 ? round_up(tiles, threads) : tiles, height);
    const Range middle = Range::piece(height, tiles, tiles / 2);
    const Rows needed = rows_needed(links, middle);
    const Rows before = rows_needed(links, {0, middle.first});
    for (std::size_t i = 0; i + 1 < links.size(); ++i) {
      held_bytes += needed[i].count * links[i].row_bytes;
      const std::int64_t overlap = std::max<std::int64_t>(before[i].end() - needed[i].first, 0);
      kept_bytes += overlap * links[i].row_bytes;
      fresh_cycles += links[i].work.cycles * static_cast<double>(overlap);
    }
  }
};

class Chain {
 public:
  Chain(std::vector<Link> links, int threads)
      : links_(std::move(links)), tiles_(Cut(links_, threads).tiles) {
    Rows most = {};
    for (std::int64_t tile = 0; tile < tiles_; ++tile) {
      const Rows needed = rows_needed(links_, Range::piece(links_.back().height, tiles_, tile));
      for (std::size_t i = 0; i < links_.size(); ++i)
        most[i].count = std::max(most[i].count, needed[i].count);
    }
    std::int64_t link_scratch = 0;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      offsets_[i] = scratch_bytes_;
      if (i + 1 < links_.size())
        scratch_bytes_ += round_up(most[i].count * links_[i].row_bytes, kCacheLine);
      link_scratch = std::max(link_scratch, links_[i].scratch_bytes);
    }
    scratch_bytes_ += link_scratch;
  }

  std::int64_t tiles() const { return tiles_ * links_.back().images; }
  std::int64_t scratch_bytes() const { return scratch_bytes_; }

  void run(std::int64_t tile, const StepMemory& memory) const {
    Rows& held = *reinterpret_cast<Rows*>(memory.scratch);
    if (!memory.follows || tile % tiles_ == 0) held = {};
    const std::int64_t image = tile / tiles_;
    const Rows needed =
        rows_needed(links_, Range::piece(links_.back().height, tiles_, tile % tiles_), held);
    std::array<std::byte*, kMostLinks> outputs;
    const std::byte* const* outside = memory.inputs;
    for (std::size_t i = 0; i < links_.size(); outside += links_[i++].sources.size()) {
      const Link& link = links_[i];
      const bool is_last = i + 1 == links_.size();
      const Range made = missing(needed[i], held[i]);
      outputs[i] =
          is_last ? memory.output : make_room(i, image, needed[i], held[i], memory.scratch);
      if (made.count == 0) continue;
      std::array<const std::byte*, kMostLinkOperands> inputs;
      for (std::size_t k = 0; k < link.sources.size(); ++k) {
        inputs[k] = link.sources[k] == Link::kOutside ? outside[k] : outputs[link.sources[k]];
      }
      const Clock::time_point begin = memory.link_times ? Clock::now() : Clock::time_point();
      link.work.run({image * link.height + made.first, made.count},
                    {.inputs = inputs.data(),
                     .output = outputs[i],
                     .scratch = memory.scratch + offsets_[links_.size() - 1],
                     .stop = memory.stop,
                     .output_pitch = is_last ? memory.output_pitch : 0});
      if (memory.link_times) memory.link_times[i] += (Clock::now() - begin).count();
    }
  }

 private:
  /// Moves the rows that stay to the front of a link's part of the scratch. Returns where its whole
  /// output would begin, if those rows were in their places.
  std::byte* make_room(std::size_t index, std::int64_t image, Range needed, Range& held,
                       std::byte* scratch) const {
    const Link& link = links_[index];
    std::byte* front = scratch + offsets_[index];
    if (const Range made = missing(needed, held); made.count > 0) {
      if (const std::int64_t kept = made.first - needed.first; kept > 0) {
        std::memmove(front, front + (needed.first - held.first) * link.row_bytes,
                     kept * link.row_bytes);
      }
      held = needed;
    }
    // Through an integer, since that is outside the scratch.
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(front) -
                                        (image * link.height + held.first) * link.row_bytes);
  }

  std::vector<Link> links_;
  std::int64_t tiles_;  // In an image.
  // The scratch holds a Rows, each link's rows but the last's, and then the links' own scratch.
  std::array<std::int64_t, kMostLinks> offsets_ = {};
  std::int64_t scratch_bytes_ = round_up(sizeof(Rows), kCacheLine);
};

}  // namespace

double chain_saving(std::span<const Link> links, int threads) {
  const Cut cut(links, threads);
  if (cut.held_bytes > kCacheBytes || cut.tiles > kMostTiles) return -1;
  const auto images = static_cast<double>(links.back().images);
  const double tiles = static_cast<double>(cut.tiles) * images;
  const double others = threads - 1;
  double saving = -tiles * (kCall * static_cast<double>(links.size()) +
                            kMove * static_cast<double>(cut.kept_bytes));
  std::int64_t weight_bytes = 0;
  for (const Link& link : links) {
    weight_bytes += link.work.weight_bytes;
    if (&link == &links.back()) break;
    const double bytes = static_cast<double>(link.row_bytes * link.height) * images;
    const double spilled =
        threads > 1 ? 1 : std::min(2 * bytes / static_cast<double>(kCacheBytes), 1.0);
    saving += bytes * spilled * kSpill + kBarrier * others;
  }
  // Every thread reads all the weights, and for each tile anew unless its cache holds them.
  const double readings = cut.held_bytes + weight_bytes > kCacheBytes ? tiles : threads;
  saving -= (readings - 1) * static_cast<double>(weight_bytes) * kSpill / 2;
  // Tiles that are taken over start afresh, and too few tiles leave threads idle.
  const double idle = std::max(threads - tiles, 0.0) / tiles;
  return saving - 1.5 * others * cut.fresh_cycles - idle * cut.cycles * images;
}

Task chain_task(std::vector<Link> links, int threads) {
  const auto chain = std::make_shared<const Chain>(std::move(links), threads);
  return {chain->tiles(),
          [chain](std::int64_t tile, const StepMemory& memory) { chain->run(tile, memory); },
          chain->scratch_bytes()};
}

}  // namespace sanderling::cpu
