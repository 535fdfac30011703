#include "simd/isa.h"

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "base/printable.h"

namespace tokenmill::simd {
namespace {

Isa choose_isa() {
  const std::vector<Isa> available = available_isas();
  const char* wanted = std::getenv("TOKENMILL_SIMD");
  if (wanted == nullptr || *wanted == '\0') return available.back();
  std::string names;
  for (const Isa isa : available) {
    if (name_of(isa) == wanted) return isa;
    names.append(names.empty() ? "" : ", ").append(name_of(isa));
  }
  throw std::invalid_argument("TOKENMILL_SIMD is " + quote(wanted) + ", but this CPU offers: " + names);
}

}  // namespace

std::string_view name_of(Isa isa) {
  constexpr std::array<std::string_view, 4> kNames{"portable", "avx2", "avx512", "neon"};
  return kNames.at(static_cast<std::size_t>(isa));
}

std::vector<Isa> available_isas() {
  std::vector<Isa> available{Isa::portable};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) available.push_back(Isa::avx2);
  if (available.back() == Isa::avx2 && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    available.push_back(Isa::avx512);
  }
#elif defined(__aarch64__)
  available.push_back(Isa::neon);
#endif
  return available;
}

Isa active_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

}  // namespace tokenmill::simd
