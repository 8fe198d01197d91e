/* A plain loop around each function of scalar.h, for the compiler to vectorise.
 *
 * Each is written for every type, but only those that the table at the end picks are compiled. */
#include "windowing/ops/loops.h"

#include "formats/types.h"
#include "src/specialise.h"

#include <math.h>
#include <string.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

/* glibc's libmvec has vector forms of these. <math.h> says so only under -ffast-math. */
#if defined(SPW_HAS_LIBMVEC) && defined(__AVX2__) && !defined(__clang__)
#define VECTORISED __attribute__((simd("notinbranch")))
#define UNARY(name)                                                                                \
  VECTORISED double name(double);                                                                  \
  VECTORISED float name##f(float);
#define BINARY(name)                                                                               \
  VECTORISED double name(double, double);                                                          \
  VECTORISED float name##f(float, float);
/* clang-format off */
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(cbrt)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(pow) BINARY(atan2) BINARY(hypot)
/* clang-format on */
#endif

#include "windowing/ops/scalar.h"

/* The loops of all ops are the same text, and clang-tidy would take minutes to follow each one. So
 * it gets those of one op. It has already read every op's formulas, in scalar.h. */
#ifdef __clang_analyzer__
#undef SPW_OPS
#define SPW_OPS(X) X(power, "**", 2, irc, closed, ROUNDED, -, -, -)
#endif

#define CALL_1(function, first, other) function(((const first *)a)[i])
#define CALL_2(function, first, other) function(((const first *)a)[i], ((const other *)b)[i])
#define CALL_3(function, first, other)                                                             \
  function(((const first *)a)[i], ((const other *)b)[i], ((const other *)c)[i])

    /* clang-format off */
/* For AVX2, GCC narrows 8-byte outcomes to bytes with slow shuffles across the halves of a vector.
 * So such loops leave this many outcomes wide, and narrow_to_bytes() packs them. */
enum { NARROWED = 32 };
/* clang-format on */
#if defined(__AVX2__) && !defined(__AVX512F__)
#define NARROWS(result, first) (sizeof(result) == 1 && sizeof(first) == 8)

SPW_INLINE void narrow_to_bytes(void *to, const uint64_t *wide) {
  __m256i words[NARROWED / 8];
  for (int k = 0; k < NARROWED / 8; k++) {
    words[k] = _mm256_packus_epi32(_mm256_loadu_si256((const void *)(wide + 8 * k)),
                                   _mm256_loadu_si256((const void *)(wide + 8 * k + 4)));
  }
  const __m256i bytes =
      _mm256_permute4x64_epi64(_mm256_packus_epi16(_mm256_packus_epi32(words[0], words[1]),
                                                   _mm256_packus_epi32(words[2], words[3])),
                               0xD8);
  /* Pairs of outcomes are still in the order of the halves that they came from. */
  const __m128i order = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
  _mm256_storeu_si256(to, _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order)));
}
#else
#define NARROWS(result, first) false
#define narrow_to_bytes(to, wide) (void)(wide)
#endif

/* clang-format off */
#define DEFINE_LOOP(name, function, arity, result, first, other, length)                           \
  static inline void name(void *restrict out, const void *const *arguments, size_t count) {        \
    const void *a = arguments[0];                                                                  \
    const void *b = arguments[arity > 1 ? 1 : 0];                                                  \
    const void *c = arguments[arity - 1];                                                          \
    (void)b, (void)c, (void)count;                                                                 \
    size_t done = 0;                                                                               \
    for (; NARROWS(result, first) && done + NARROWED <= (length); done += NARROWED) {              \
      uint64_t wide[NARROWED];                                                                     \
      for (size_t i = done; i < done + NARROWED; i++) {                                            \
        const union { result value; uint8_t byte; } own = {CALL_##arity(function, first, other)};  \
        wide[i - done] = own.byte;                                                                 \
      }                                                                                            \
      narrow_to_bytes((char *)out + done, wide);                                                   \
    }                                                                                              \
    for (size_t i = done; i < (length); i++) {                                                     \
      ((result *)out)[i] = CALL_##arity(function, first, other);                                   \
    }                                                                                              \
  }
/* clang-format on */

/* ---- Functions of the maths library ---------------------------------------------------------
 */

/* A vector function rounds differently from its scalar twin, which a compiler would call for
 * the remainder of a loop. So ops that may call one run in whole batches, the last of them
 * padded. */
enum { BATCH = 32 };

static __attribute__((noinline)) void run_in_batches(spw_loop batch, size_t size, int arity,
                                                     char *out, const void *const *arguments,
                                                     size_t count) {
  const void *inputs[SPW_MAX_ARITY];
  size_t done = 0;
  for (; count - done >= BATCH; done += BATCH) {
    for (int k = 0; k < arity; k++) {
      inputs[k] = (const char *)arguments[k] + done * size;
    }
    batch(out + done * size, inputs, BATCH);
  }
  if (done == count) {
    return;
  }
  double padded[SPW_MAX_ARITY + 1][BATCH] = {{0}};
  for (int k = 0; k < arity; k++) {
    inputs[k] = memcpy(padded[k], (const char *)arguments[k] + done * size, (count - done) * size);
  }
  batch(padded[arity], inputs, BATCH);
  memcpy(out + done * size, padded[arity], (count - done) * size);
}

/* The vector pow() falls back to scalar code for a base of zero, which in a sparse matrix is every
 * other one. So it gets 1 in place of +0, and for an exponent of 0, and the answers are put right.
 */
#define DEFINE_GUARDED_POWER(type)                                                                 \
  static inline void power_##type##_batch(void *restrict out, const void *const *arguments,        \
                                          size_t count);                                           \
  static void guarded_power_##type(void *restrict out, const void *const *arguments,               \
                                   size_t count) {                                                 \
    const spw_##type *a = arguments[0], *b = arguments[1];                                         \
    spw_##type bases[BATCH], powers[BATCH];                                                        \
    for (int i = 0; i < BATCH; i++) {                                                              \
      bases[i] = (IS_PLUS_ZERO(a[i]) | (b[i] == 0)) ? 1 : a[i];                                    \
    }                                                                                              \
    power_##type##_batch(powers, (const void *[]){bases, b}, count);                               \
    for (int i = 0; i < BATCH; i++) {                                                              \
      const spw_##type of_zero = b[i] > 0 ? 0 : isless(b[i], 0) ? INFINITY : b[i];                 \
      ((spw_##type *)out)[i] = (IS_PLUS_ZERO(a[i]) & (b[i] != 0)) ? of_zero : powers[i];           \
    }                                                                                              \
  }
#define IS_PLUS_ZERO(x) (((x) == 0) & (copysign((__typeof__(x))1, x) > 0))
DEFINE_GUARDED_POWER(f32)
DEFINE_GUARDED_POWER(f64)

/* ---- float16 -------------------------------------------------------------------------------- */

static void widen_halves(void *restrict out, const void *const *arguments, size_t count) {
  const spw_f16 *halves = arguments[0];
  size_t i = 0;
#ifdef __F16C__
  for (; i + 8 <= count; i += 8) {
    _mm256_storeu_ps((float *)out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)&halves[i])));
  }
#endif
  for (; i < count; i++) {
    ((float *)out)[i] = spw_half_to_float(halves[i]);
  }
}

static void round_to_halves(void *restrict out, const void *const *arguments, size_t count) {
  const float *floats = arguments[0];
  size_t i = 0;
#ifdef __F16C__
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128((void *)((spw_f16 *)out + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(&floats[i]), _MM_FROUND_TO_NEAREST_INT));
  }
#endif
  for (; i < count; i++) {
    ((spw_f16 *)out)[i] = spw_half_from_float(floats[i]);
  }
}

/* The sizes of a loop's values, where 0 stands for a float16 that the loop has as a float32. */
typedef struct value_sizes {
  uint8_t result, first, other;
} value_sizes;

static __attribute__((noinline)) void run_through_floats(spw_loop loop, int arity,
                                                         value_sizes sizes, char *out,
                                                         const void *const *arguments,
                                                         size_t count) {
  enum { CHUNK = 8 * BATCH };
  float floats[SPW_MAX_ARITY + 1][CHUNK];
  const void *inputs[SPW_MAX_ARITY];
  for (size_t done = 0; done < count; done += CHUNK) {
    const size_t length = count - done < CHUNK ? count - done : CHUNK;
    for (int k = 0; k < arity; k++) {
      const size_t size = k == 0 ? sizes.first : sizes.other;
      inputs[k] = (const char *)arguments[k] + done * (size != 0 ? size : sizeof(spw_f16));
      if (size == 0) {
        widen_halves(floats[k], &inputs[k], length);
        inputs[k] = floats[k];
      }
    }
    loop(sizes.result != 0 ? out + done * sizes.result : (void *)floats[arity], inputs, length);
    if (sizes.result == 0) {
      round_to_halves(out + done * sizeof(spw_f16), (const void *[]){floats[arity]}, length);
    }
  }
}

#define TYPE_NUMBER(tag, type, ...) NUMBER_##type = SPW_TYPE_##tag,
enum { SPW_TYPES(TYPE_NUMBER) };

#define SIZE(type) (NUMBER_##type == NUMBER_f16 ? 0 : sizeof(spw_##type))
#define SIZES(result, first, other) ((value_sizes){SIZE(result), SIZE(first), SIZE(other)})
#define DEFINE_THROUGH_FLOATS(name, loop, arity, sizes)                                            \
  static inline void name(void *out, const void *const *arguments, size_t count) {                 \
    run_through_floats(loop, arity, sizes, out, arguments, count);                                 \
  }

/* ---- Ops ------------------------------------------------------------------------------------ */

enum { IS_portable = true, IS_avx2 = false, IS_avx512 = false };
#define ONCE_IF(is_serial, loop) (SPW_VARIANT_NAME(IS) || !(is_serial) ? (loop) : NULL)

/* clang-format off */
#define TYPED_LOOP(name, function, arity, rule, type, part, length)                                \
  DEFINE_LOOP(name, function, arity, SPW_RULE_##rule(SPW_RESULT_TYPE, type, part),                 \
              SPW_RULE_##rule(SPW_FIRST_TYPE, type, part),                                         \
              SPW_RULE_##rule(SPW_OTHER_TYPE, type, part), length)

#define PLAIN(op, arity, rule, type, part)                                                         \
  TYPED_LOOP(op##_##type, spw_##op##_##type, arity, rule, type, part, count)

#define INTEGERS(op, arity, rule, width)                                                           \
  PLAIN(op, arity, rule, i##width, i##width) PLAIN(op, arity, rule, u##width, u##width)

#define REAL(op, arity, rule, type)                                                                \
  PLAIN(op, arity, rule, type, type)                                                               \
  TYPED_LOOP(op##_##type##_batch, spw_##op##_##type, arity, rule, type, type, BATCH)               \
  static inline void op##_##type##_batched(void *out, const void *const *arguments, size_t count) {\
    const bool is_power = SPW_OP_##op == SPW_OP_power || SPW_OP_##op == SPW_OP_float_power;        \
    run_in_batches(is_power ? guarded_power_##type : op##_##type##_batch, sizeof(spw_##type),      \
                   arity, out, arguments, count);                                                  \
  }
#define REAL_LOOP(op, traits, type) ((traits) & ROUNDED ? op##_##type##_batched : op##_##type)

#define DEFINE_OP(op, symbol, arity, takes, rule, traits, ...)                                     \
  SPW_TAKES_##takes(                                                                               \
    PLAIN(op, arity, rule, b8, b8),                                                                \
    INTEGERS(op, arity, rule, 8) INTEGERS(op, arity, rule, 16)                                     \
    INTEGERS(op, arity, rule, 32) INTEGERS(op, arity, rule, 64),                                   \
    PLAIN(op, arity, rule, f16, f16) REAL(op, arity, rule, f32) REAL(op, arity, rule, f64)         \
    DEFINE_THROUGH_FLOATS(op##_f16_widened, REAL_LOOP(op, traits, f32), arity,                     \
                          SPW_RULE_##rule(SIZES, f16, f16)),                                       \
    PLAIN(op, arity, rule, c64, f32) PLAIN(op, arity, rule, c128, f64))
SPW_OPS(DEFINE_OP)

#define ENTRY(op, type, is_serial, loop) [SPW_OP_##op][NUMBER_##type] = ONCE_IF(is_serial, loop),
#define INTEGER_ENTRIES(op, traits, width)                                                         \
  ENTRY(op, i##width, (traits) & (SERIAL | ROUNDED), op##_i##width)                                \
  ENTRY(op, u##width, (traits) & (SERIAL | ROUNDED),                                               \
        (traits) & SIGNLESS ? op##_i##width : op##_u##width)
#define OP_ENTRIES(op, symbol, arity, takes, rule, traits, ...)                                    \
  SPW_TAKES_##takes(                                                                               \
    ENTRY(op, b8, (traits) & SERIAL, op##_b8),                                                     \
    INTEGER_ENTRIES(op, traits, 8) INTEGER_ENTRIES(op, traits, 16)                                 \
    INTEGER_ENTRIES(op, traits, 32) INTEGER_ENTRIES(op, traits, 64),                               \
    ENTRY(op, f16, (traits) & SERIAL, (traits) & STEPS ? op##_f16 : op##_f16_widened)              \
    ENTRY(op, f32, (traits) & SERIAL, REAL_LOOP(op, traits, f32))                                  \
    ENTRY(op, f64, (traits) & SERIAL, REAL_LOOP(op, traits, f64)),                                 \
    ENTRY(op, c64, (traits) & (SERIAL | ROUNDED), op##_c64)                                        \
    ENTRY(op, c128, (traits) & (SERIAL | ROUNDED), op##_c128))

/* ---- Casts ---------------------------------------------------------------------------------- */

/* A macro cannot expand inside itself, so pairs of types need a second list beside SPW_TYPES. Each
 * item is a target, and the type whose loop serves it if the source is an integer. */
#define EACH_TARGET(Y, from, kind)                                                                 \
  Y(from, kind, b8, b8)   Y(from, kind, f16, f16) Y(from, kind, f32, f32) Y(from, kind, f64, f64)  \
  Y(from, kind, i8, i8)   Y(from, kind, i16, i16) Y(from, kind, i32, i32) Y(from, kind, i64, i64)  \
  Y(from, kind, u8, i8)   Y(from, kind, u16, i16) Y(from, kind, u32, i32) Y(from, kind, u64, i64)  \
  Y(from, kind, c64, c64) Y(from, kind, c128, c128)
/* clang-format on */
#define ONE(...) 1,
_Static_assert(sizeof((char[]){EACH_TARGET(ONE, , )}) == SPW_TYPE_COUNT - 1,
               "EACH_TARGET needs an item for each type");

#define DEFINE_CAST(from, kind, to, twin)                                                          \
  DEFINE_LOOP(cast_##from##_##to, spw_cast_##from##_##to, 1, spw_##to, spw_##from, , count)
#define DEFINE_CASTS(tag, from, name, size, kind) EACH_TARGET(DEFINE_CAST, from, kind)
/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses the count of the widened values */
SPW_TYPES(DEFINE_CASTS)

#define DEFINE_HALF_CASTS(tag, type, ...)                                                          \
  DEFINE_THROUGH_FLOATS(widened_to_##type, cast_f32_##type, 1, SIZES(type, f16, f16))              \
  DEFINE_THROUGH_FLOATS(rounded_from_##type, cast_##type##_f32, 1, SIZES(f16, type, type))
SPW_TYPES(DEFINE_HALF_CASTS)

/* A double must not be rounded to float16 by way of a float. */
#define IS(type, wanted) (NUMBER_##type == NUMBER_##wanted)
#define IS_COMPLEX(type) (IS(type, c64) || IS(type, c128))
#define CAST_LOOP(from, kind, to, twin)                                                            \
  (IS(from, f16) ? (IS(to, f32)   ? widen_halves                                                   \
                    : IS(to, f16) ? cast_i16_i16                                                   \
                                  : widened_to_##to)                                               \
   : IS(to, f16) && !IS(from, f64) && !IS(from, c128)                                              \
       ? (IS(from, f32) ? round_to_halves : rounded_from_##from)                                   \
   : SPW_KIND_##kind <= SPW_KIND_integer ? cast_##from##_##twin                                    \
                                         : cast_##from##_##to)
#define CAST_ENTRY(from, kind, to, twin)                                                           \
  [NUMBER_##from][NUMBER_##to] =                                                                   \
      ONCE_IF(IS_COMPLEX(from) || IS_COMPLEX(to), CAST_LOOP(from, kind, to, twin)),
#define CAST_ENTRIES(tag, from, name, size, kind) EACH_TARGET(CAST_ENTRY, from, kind)

/* Only a device calls spw_same_<type>(), so a missing one would otherwise show at run time. */
#define CHECK_TYPE(tag, type, name, size, kind)                                                    \
  _Static_assert(sizeof(spw_##type) == (size) && sizeof(&spw_same_##type) != 0,                    \
                 "value_types.h gives " name " the wrong size");
SPW_TYPES(CHECK_TYPE)

const spw_loop_table SPW_VARIANT_NAME(spw_loops) = {
    .ops = {SPW_OPS(OP_ENTRIES)},
    .casts = {SPW_TYPES(CAST_ENTRIES)}, /* NOLINT(bugprone-branch-clone): a type is its own twin */
};
