#include "src/isa.h"

#include "src/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static const char *const names[SPW_ISA_COUNT] = {"portable", "avx2", "avx512"};

const char *spw_isa_name(spw_isa isa) { return names[isa]; }

/* These are the features that `isa_flags` in meson.build turns on. F16C and POPCNT are older than
 * AVX2, and no CPU has that without them. */
spw_isa spw_isa_best(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? SPW_ISA_AVX512 : SPW_ISA_AVX2;
  }
#endif
  return SPW_ISA_PORTABLE;
}

spw_status spw_isa_choose(spw_isa *isa) {
  const spw_isa best = spw_isa_best();
  const char *forced = getenv("SPWIN_ISA");
  if (forced == NULL || forced[0] == '\0') {
    *isa = best;
    return SPW_OK;
  }
  for (spw_isa candidate = 0; candidate < SPW_ISA_COUNT; candidate++) {
    if (strcmp(forced, names[candidate]) != 0) {
      continue;
    }
    if (candidate > best) {
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "SPWIN_ISA is %s, but the best that this CPU runs is %s",
                      forced, names[best]);
    }
    *isa = candidate;
    return SPW_OK;
  }
  return SPW_FAIL(SPW_ERROR_ARGUMENT, "SPWIN_ISA is '%s'; use avx512, avx2 or portable", forced);
}

bool spw_pext_is_slow;

#ifdef __x86_64__
__attribute__((constructor)) static void judge_pext(void) {
  __builtin_cpu_init();
  spw_pext_is_slow = __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");
}
#endif

void spw_cpu_name(char *name, size_t capacity) {
  unsigned brand[13] = {0}; /* three leaves of four registers, and a terminator */
#ifdef __x86_64__
  for (size_t leaf = 0; leaf < 3; leaf++) {
    unsigned *words = &brand[4 * leaf];
    __get_cpuid(0x80000002U + (unsigned)leaf, &words[0], &words[1], &words[2], &words[3]);
  }
#endif
  const char *text = (const char *)brand;
  text += strspn(text, " ");
  int length = (int)strlen(text);
  while (length > 0 && text[length - 1] == ' ') {
    length--;
  }
  (void)snprintf(name, capacity, "%.*s", length > 0 ? length : 3, length > 0 ? text : "CPU");
}
