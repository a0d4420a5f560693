#include "base/hash.h"

#if defined(__x86_64__)
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#include <algorithm>
#include <memory>
#include <new>

namespace sanderling {

std::uint64_t hash_of(std::span<const std::span<const std::byte>> pieces, const Stop& stop) {
  constexpr std::size_t kBytesBetweenChecks = 1 << 18;
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset(state.get());
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      stop.check();
      const std::size_t size = std::min(rest.size(), kBytesBetweenChecks);
      XXH3_64bits_update(state.get(), rest.data(), size);
      rest = rest.subspan(size);
    }
  }
  return XXH3_64bits_digest(state.get());
}

std::uint64_t hash_of(std::span<const std::byte> bytes) noexcept {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace sanderling
