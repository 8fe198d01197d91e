/* The window configs of the benchmark sweep. A new config is one new line. */
#ifndef SPW_CONFIGS_H
#define SPW_CONFIGS_H

#include <spwin.h>

/* Each applies to an axis of length n, and is clamped to it as a NumPy slice is. */
/* clang-format off */
/*  name              start    stop            step  windowed */
#define SPW_WINDOW_CONFIGS(X)                                  \
  X(Constant,         250,     750,            1,    true)     \
  X(ConstantFraction, n / 4,   n / 4 + n / 4,  1,    true)     \
  X(AlmostWhole,      1,       n - 1,          1,    true)     \
  X(Whole,            0,       n,              1,    true)     \
  X(NoWindow,         0,       n,              1,    false)

typedef enum spw_config {
#define SPW_ENUMERATOR(name, ...) SPW_CONFIG_##name,
  SPW_WINDOW_CONFIGS(SPW_ENUMERATOR)
#undef SPW_ENUMERATOR
  SPW_CONFIG_COUNT
} spw_config;
/* clang-format on */

const char *spw_config_name(spw_config config);

spw_index spw_config_index(spw_config config, int64_t n);

#endif
