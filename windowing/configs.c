#include "windowing/configs.h"

const char *spw_config_name(spw_config config) {
#define NAME(name, ...) #name,
  static const char *const names[] = {SPW_WINDOW_CONFIGS(NAME)};
#undef NAME
  return names[config];
}

spw_index spw_config_index(spw_config config, int64_t n) {
#define INDEX(name, start, stop, step, windowed)                                                   \
  (windowed) ? spw_slice(start, stop, step) : spw_all(),
  const spw_index indices[] = {SPW_WINDOW_CONFIGS(INDEX)};
#undef INDEX
  return indices[config];
}
