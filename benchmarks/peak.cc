// Prints one core's peak rates as JSON, in operations a second: multiply-adds on registers alone.
// The argument "avx2" holds it to that instruction set.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>

namespace {

constexpr int kRounds = 100'000;
constexpr int kSums = 12;

#if defined(__x86_64__)
/// A function that adds to each of kSums registers, kRounds times. `\\i` is the register's number.
#define SANDERLING_LOOP(instructions)                                                              \
  [] {                                                                                             \
    int rounds = kRounds;                                                                          \
    asm volatile("vzeroall; 1:; .irp i,0,1,2,3,4,5,6,7,8,9,10,11; " instructions                   \
                 "; .endr; dec %0; jnz 1b; vzeroall"                                               \
                 : "+r"(rounds)                                                                    \
                 :                                                                                 \
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                   "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                          \
  }

/// The best of many tries, since other work on the machine only slows it.
double rate(int products_per_sum, void (*loop)()) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < 400; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    loop();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return 2.0 * products_per_sum * kSums * kRounds / best.count();
}

void print_rates(bool may_use_avx512) {
  const bool is_wide = may_use_avx512 && __builtin_cpu_supports("avx512f");
  if (!__builtin_cpu_supports("avx2")) return;
  std::printf(R"("float32": %g)",
              is_wide ? rate(16, SANDERLING_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\i"))
                      : rate(8, SANDERLING_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\i")));
  std::printf(
      R"(, "int8": %g)",
      is_wide && __builtin_cpu_supports("avx512vnni")
          ? rate(64, SANDERLING_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\i"))
          : rate(16,
                 SANDERLING_LOOP(
                     "vpmaddwd %%ymm14, %%ymm15, %%ymm13; vpaddd %%ymm13, %%ymm\\i, %%ymm\\i")));
  if (is_wide && __builtin_cpu_supports("avx512bf16")) {
    std::printf(R"(, "bf16": %g)",
                rate(32, SANDERLING_LOOP("vdpbf16ps %%zmm14, %%zmm15, %%zmm\\i")));
  }
}
#else
void print_rates(bool /*may_use_avx512*/) {}
#endif

}  // namespace

int main(int argc, char** argv) {
  std::printf("{");
  print_rates(argc < 2 || std::string_view(argv[1]) != "avx2");
  std::puts("}");
}
