#include "bench/table.h"

#include "src/arithmetic.h"

const bench_entry *bench_entry_at(int position) {
#define ENTRY(family, name, dims, quick, ...)                                                      \
  {#family, #name, &bench_##name, dims, quick, {__VA_ARGS__}},
  static const bench_entry entries[] = {BENCH_TABLE(ENTRY)};
#undef ENTRY
  return (size_t)position < SPW_COUNT_OF(entries) ? &entries[position] : NULL;
}
