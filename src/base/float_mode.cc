#include "base/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace sanderling {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kDefaultMode = 0x1F80;  // MXCSR: every exception masked.
constexpr std::uint64_t kFlushBits = 0x8040;    // Flush to zero, and denormals are zero.
std::uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
constexpr std::uint64_t kDefaultMode = 0;
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t read_mode() { return 0; }
void write_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

ScopedFloatMode::ScopedFloatMode(bool flush_subnormals) : saved_(read_mode()) {
  write_mode(kDefaultMode | (flush_subnormals ? kFlushBits : 0));
}

ScopedFloatMode::~ScopedFloatMode() { write_mode(saved_); }

bool ScopedFloatMode::flushing() { return (read_mode() & kFlushBits) != 0; }

}  // namespace sanderling
