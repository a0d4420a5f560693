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
#elif defined(__aarch64__)
constexpr std::uint64_t kDefaultMode = 0;      // FPCR: round to nearest, and no traps.
constexpr std::uint64_t kFlushBits = 1 << 24;  // For operands and results alike.
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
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
