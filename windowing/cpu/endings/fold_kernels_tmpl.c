#include "windowing/cpu/endings/fold_kernels.h"

#include "src/arithmetic.h"
#include "windowing/ops/scalar.h"

/* A long span is halved until it has at most LEAF values, which go to WAYS results side by side.
 * That vectorises, and rounds as little as NumPy's pairwise sum, which has 8 ways in leaves of 128.
 * Short spans and products with a vector use FEW_WAYS, as NumPy does. */
enum { WAYS = 16, LEAF = 256, FEW_WAYS = 8, SHORT_SPAN = 64 };

#define UNROLLED _Pragma("GCC unroll 16")

/* Runs `statement` for each `k` in a span. It prefetches three cache lines for every 16 entries,
 * which is what their indices and values take. */
#define FOR_EACH_ENTRY(span, background, statement)                                                \
  do {                                                                                             \
    int64_t next = (span).first;                                                                   \
    for (; next + 16 <= (span).end; next += 16) {                                                  \
      spw_prefetch_step(background);                                                               \
      UNROLLED for (int64_t k = next; k < next + 16; k++) { statement; }                           \
    }                                                                                              \
    for (int64_t k = next; k < (span).end; k++) {                                                  \
      statement;                                                                                   \
    }                                                                                              \
  } while (0)

#define PLACE(entries, bits, k)                                                                    \
  (spw_index_get((entries).places.items, bits, k) + (entries).places.shift)

/* ---- Folds ---------------------------------------------------------------------------------- */

#define DEFINE_FOLD(name, op, tag, type)                                                           \
  SPW_INLINE spw_##type name##_ways_##type(int count, const spw_##type *values, int64_t length,    \
                                           spw_background *background) {                           \
    spw_##type ways[WAYS];                                                                         \
    UNROLLED for (int way = 0; way < count; way++) { ways[way] = values[way]; }                    \
    int64_t k = count;                                                                             \
    for (; k + count <= length; k += count) {                                                      \
      if (count == WAYS) {                                                                         \
        spw_prefetch_step(background);                                                             \
        _Pragma("omp simd") for (int way = 0; way < WAYS; way++) {                                 \
          ways[way] = spw_##op##_##type(ways[way], values[k + way]);                               \
        }                                                                                          \
      } else {                                                                                     \
        UNROLLED for (int way = 0; way < count; way++) {                                           \
          ways[way] = spw_##op##_##type(ways[way], values[k + way]);                               \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
    UNROLLED for (int half = count / 2; half > 0; half /= 2) {                                     \
      _Pragma("omp simd") for (int way = 0; way < half; way++) {                                   \
        ways[way] = spw_##op##_##type(ways[way], ways[way + half]);                                \
      }                                                                                            \
    }                                                                                              \
    spw_##type result = ways[0];                                                                   \
    for (; k < length; k++) {                                                                      \
      result = spw_##op##_##type(result, values[k]);                                               \
    }                                                                                              \
    return result;                                                                                 \
  }                                                                                                \
  static spw_##type name##_of_long_##type(const spw_##type *values, int64_t length,                \
                                          spw_background *background) {                            \
    if (length <= LEAF) {                                                                          \
      return name##_ways_##type(WAYS, values, length, background);                                 \
    }                                                                                              \
    const int64_t half = length / 2 / WAYS * WAYS;                                                 \
    const spw_##type front = name##_of_long_##type(values, half, background);                      \
    return spw_##op##_##type(front,                                                                \
                             name##_of_long_##type(values + half, length - half, background));     \
  }                                                                                                \
  static void name##_spans_##type(const spw_entries *given, void *results,                         \
                                  spw_background *background) {                                    \
    const spw_entries entries = *given;                                                            \
    const spw_value boxed = spw_fold_identity(SPW_FOLD_##name, SPW_TYPE_##tag);                    \
    spw_##type identity;                                                                           \
    memcpy(&identity, &boxed, sizeof identity);                                                    \
    for (int64_t k = 0; k < entries.span_count; k++) {                                             \
      const spw_##type *values = (const spw_##type *)entries.values + entries.spans[k].first;      \
      const int64_t length = spw_span_length(entries.spans[k]);                                    \
      if (length >= 2 * FEW_WAYS) {                                                                \
        spw_prefetch_step(background);                                                             \
      }                                                                                            \
      ((spw_##type *)results)[k] =                                                                 \
          length >= SHORT_SPAN ? name##_of_long_##type(values, length, background)                 \
          : length >= FEW_WAYS ? name##_ways_##type(FEW_WAYS, values, length, background)          \
          : length > 0         ? name##_ways_##type(1, values, length, background)                 \
                               : identity;                                                                 \
    }                                                                                              \
  }                                                                                                \
  SPW_INLINE void name##_scatter_##type(                                                           \
      int bits, spw_entries entries, spw_##type *restrict results, spw_background *background) {   \
    const spw_##type *values = entries.values;                                                     \
    for (int64_t i = 0; i < entries.span_count; i++) {                                             \
      const spw_span span = entries.spans[i];                                                      \
      FOR_EACH_ENTRY(span, background,                                                             \
                     results[PLACE(entries, bits, k)] =                                            \
                         spw_##op##_##type(results[PLACE(entries, bits, k)], values[k]));          \
    }                                                                                              \
  }                                                                                                \
  static void name##_by_place_##type(const spw_entries *entries, void *results,                    \
                                     spw_background *background) {                                 \
    SPW_WITH_BITS(entries->places.bits, name##_scatter_##type, *entries, results, background);     \
  }                                                                                                \
  static void name##_into_##type(void *results, const void *values, int64_t count) {               \
    spw_##type *restrict own = results;                                                            \
    for (int64_t k = 0; k < count; k++) {                                                          \
      own[k] = spw_##op##_##type(own[k], ((const spw_##type *)values)[k]);                         \
    }                                                                                              \
  }

#define FOR_FOLD_TYPES(X, name, op)                                                                \
  X(name, op, I64, i64) X(name, op, F64, f64) X(name, op, C128, c128)
#define DEFINE_FOLDS(name, op) FOR_FOLD_TYPES(DEFINE_FOLD, name, op)
SPW_FOLDS(DEFINE_FOLDS)

SPW_INLINE void count_places(int bits, spw_entries entries, int64_t *restrict counts,
                             spw_background *background) {
  for (int64_t i = 0; i < entries.span_count; i++) {
    const spw_span span = entries.spans[i];
    FOR_EACH_ENTRY(span, background, counts[PLACE(entries, bits, k)]++);
  }
}

static void count_by_place(const spw_entries *entries, void *counts, spw_background *background) {
  SPW_WITH_BITS(entries->places.bits, count_places, *entries, counts, background);
}

/* ---- Products with a matrix ----------------------------------------------------------------- */

enum { ROWS_AHEAD = 12 };

/* The sums of a few columns at a time stay in registers while the span's entries go by. */
#define DEFINE_TIMES_MATRIX(tag, type)                                                             \
  SPW_INLINE void columns_##type(int width, int bits, spw_entries entries, spw_span span,          \
                                 const spw_##type *factor, int64_t columns, spw_##type *results) { \
    const spw_##type *values = entries.values;                                                     \
    spw_##type sums[WAYS] = {0};                                                                   \
    for (int64_t k = span.first; k < span.end; k++) {                                              \
      const spw_##type *row = factor + PLACE(entries, bits, k) * columns;                          \
      const spw_##type *coming =                                                                   \
          factor + PLACE(entries, bits, spw_min(k + ROWS_AHEAD, span.end - 1)) * columns;          \
      for (size_t byte = 0; width == WAYS && byte < sizeof sums; byte += SPW_CACHE_LINE) {         \
        __builtin_prefetch((const char *)coming + byte);                                           \
      }                                                                                            \
      _Pragma("omp simd") for (int j = 0; j < width; j++) {                                        \
        sums[j] = spw_add_##type(sums[j], spw_multiply_##type(values[k], row[j]));                 \
      }                                                                                            \
    }                                                                                              \
    memcpy(results, sums, (size_t)width * sizeof *sums);                                           \
  }                                                                                                \
  SPW_INLINE void rows_##type(int bits, spw_entries entries, const spw_##type *factor,             \
                              int64_t columns, spw_##type *results, spw_background *background) {  \
    for (int64_t line = 0; line < entries.span_count; line++, results += columns) {                \
      const spw_span span = entries.spans[line];                                                   \
      for (int64_t k = span.first; k < span.end; k += 16) {                                        \
        spw_prefetch_step(background);                                                             \
      }                                                                                            \
      for (int64_t j = 0, width = 0; j < columns; j += width) {                                    \
        width = columns - j >= WAYS ? WAYS : columns - j >= 4 ? 4 : 1;                             \
        if (width == WAYS) {                                                                       \
          columns_##type(WAYS, bits, entries, span, factor + j, columns, results + j);             \
        } else if (width == 4) {                                                                   \
          columns_##type(4, bits, entries, span, factor + j, columns, results + j);                \
        } else {                                                                                   \
          columns_##type(1, bits, entries, span, factor + j, columns, results + j);                \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  static void times_matrix_##type(const spw_entries *entries, const void *factor, int64_t columns, \
                                  void *results, spw_background *background) {                     \
    SPW_WITH_BITS(entries->places.bits, rows_##type, *entries, factor, columns, results,           \
                  background);                                                                     \
  }

#define FOR_MATRIX_TYPES(X) X(I64, i64) X(F32, f32) X(F64, f64) X(C128, c128)
FOR_MATRIX_TYPES(DEFINE_TIMES_MATRIX)

/* ---- Products with a vector: a gather, a product and a sum in one loop ---------------------- */

/* The sums go two to a register, and no wider: a vector gather is slower than its loads on most
 * CPUs. */
typedef double two_sums __attribute__((vector_size(2 * sizeof(double))));
#ifdef __x86_64__
#define KEEP_NARROW(sum) __asm__("" : "+x"(sum))
#else
#define KEEP_NARROW(sum) (void)(sum)
#endif

#define DEFINE_TIMES_VECTOR(tag, type)                                                             \
  SPW_INLINE double dot_##type(int bits, spw_entries entries, spw_span span,                       \
                               const spw_##type *vector, spw_background *background) {             \
    const spw_##type *values = entries.values;                                                     \
    int64_t k = span.first;                                                                        \
    double sum = 0;                                                                                \
    if (spw_span_length(span) >= 2 * FEW_WAYS) {                                                   \
      typedef spw_##type two __attribute__((vector_size(2 * sizeof(spw_##type))));                 \
      two_sums ways[FEW_WAYS / 2] = {0};                                                           \
      for (; k + FEW_WAYS <= span.end; k += FEW_WAYS) {                                            \
        if ((k & FEW_WAYS) != 0) {                                                                 \
          spw_prefetch_step(background);                                                           \
        }                                                                                          \
        UNROLLED for (int way = 0; way < FEW_WAYS / 2; way++) {                                    \
          const int64_t at = k + 2 * way;                                                          \
          two own;                                                                                 \
          memcpy(&own, values + at, sizeof own);                                                   \
          own *= (two){vector[PLACE(entries, bits, at)], vector[PLACE(entries, bits, at + 1)]};    \
          ways[way] += __builtin_convertvector(own, two_sums);                                     \
          KEEP_NARROW(ways[way]);                                                                  \
        }                                                                                          \
      }                                                                                            \
      sum = ((ways[0][0] + ways[0][1]) + (ways[1][0] + ways[1][1])) +                              \
            ((ways[2][0] + ways[2][1]) + (ways[3][0] + ways[3][1]));                               \
    }                                                                                              \
    for (; k < span.end; k++) {                                                                    \
      sum += values[k] * vector[PLACE(entries, bits, k)];                                          \
      KEEP_NARROW(sum);                                                                            \
    }                                                                                              \
    return sum;                                                                                    \
  }                                                                                                \
  static double long_dot_##type(const spw_entries *entries, spw_span span,                         \
                                const spw_##type *vector, spw_background *background) {            \
    if (spw_span_length(span) <= LEAF) {                                                           \
      return SPW_WITH_BITS(entries->places.bits, dot_##type, *entries, span, vector, background);  \
    }                                                                                              \
    const int64_t middle = span.first + spw_span_length(span) / 2 / FEW_WAYS * FEW_WAYS;           \
    const double front =                                                                           \
        long_dot_##type(entries, (spw_span){span.first, middle}, vector, background);              \
    return front + long_dot_##type(entries, (spw_span){middle, span.end}, vector, background);     \
  }                                                                                                \
  SPW_INLINE void dots_##type(int bits, const spw_entries *given, const spw_##type *vector,        \
                              double *restrict sums, spw_background *background) {                 \
    const spw_entries entries = *given;                                                            \
    for (int64_t i = 0; i < entries.span_count; i++) {                                             \
      const spw_span span = entries.spans[i];                                                      \
      sums[i] = spw_span_length(span) <= LEAF                                                      \
                    ? dot_##type(bits, entries, span, vector, background)                          \
                    : long_dot_##type(given, span, vector, background);                            \
    }                                                                                              \
  }                                                                                                \
  static void times_vector_##type(const spw_entries *entries, const void *vector, int64_t columns, \
                                  void *sums, spw_background *background) {                        \
    (void)columns;                                                                                 \
    SPW_WITH_BITS(entries->places.bits, dots_##type, entries, vector, sums, background);           \
  }                                                                                                \
  SPW_INLINE void add_scaled_##type(int bits, spw_entries entries, const spw_##type *factors,      \
                                    double *restrict sums, spw_background *background) {           \
    const spw_##type *values = entries.values;                                                     \
    for (int64_t i = 0; i < entries.span_count; i++) {                                             \
      const spw_span span = entries.spans[i];                                                      \
      const spw_##type factor = factors[i];                                                        \
      FOR_EACH_ENTRY(span, background, sums[PLACE(entries, bits, k)] += values[k] * factor);       \
    }                                                                                              \
  }                                                                                                \
  static void vector_times_##type(const spw_entries *entries, const void *factors,                 \
                                  int64_t columns, void *sums, spw_background *background) {       \
    (void)columns;                                                                                 \
    SPW_WITH_BITS(entries->places.bits, add_scaled_##type, *entries, factors, sums, background);   \
  }

#define FOR_VECTOR_TYPES(X) X(F32, f32) X(F64, f64)
FOR_VECTOR_TYPES(DEFINE_TIMES_VECTOR)

#define FOLD_ENTRY(name, op, tag, type)                                                            \
  [SPW_FOLD_##                                                                                     \
      name][SPW_TYPE_##tag] = {name##_spans_##type, name##_by_place_##type, name##_into_##type},
#define FOLD_ENTRIES(name, op) FOR_FOLD_TYPES(FOLD_ENTRY, name, op)
#define TIMES_MATRIX(tag, type) [SPW_TYPE_##tag] = times_matrix_##type,
#define TIMES_VECTOR(tag, type) [SPW_TYPE_##tag] = times_vector_##type,
#define VECTOR_TIMES(tag, type) [SPW_TYPE_##tag] = vector_times_##type,

const spw_reduce_kernels SPW_VARIANT_NAME(spw_reduce_kernels) = {{SPW_FOLDS(FOLD_ENTRIES)},
                                                                 count_by_place,
                                                                 {FOR_MATRIX_TYPES(TIMES_MATRIX)},
                                                                 {FOR_VECTOR_TYPES(TIMES_VECTOR)},
                                                                 {FOR_VECTOR_TYPES(VECTOR_TIMES)}};
