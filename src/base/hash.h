#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/stop.h"

namespace sanderling {

/// XXH3 of the pieces, one after another. Saved files hold it, so it must never change.
std::uint64_t hash_of(std::span<const std::span<const std::byte>> pieces, const Stop& stop);
/// The same of one piece, which is short enough not to need stopping.
std::uint64_t hash_of(std::span<const std::byte> bytes) noexcept;

}  // namespace sanderling
