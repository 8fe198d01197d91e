/* Loops that move values of any size, written once and compiled for each size. */
#ifndef SPW_SPECIALISE_H
#define SPW_SPECIALISE_H

#include <spwin.h>

/* A new type of another size would take the last branch of SPW_WITH_SIZE, below, and its values
 * would be moved as 16 bytes. */
#define SPW_CHECK_SIZE(tag, member, name, size, kind)                                              \
  _Static_assert((size) == 1 || (size) == 2 || (size) == 4 || (size) == 8 || (size) == 16,         \
                 "SPW_WITH_SIZE has no branch for the size of " name);
SPW_TYPES(SPW_CHECK_SIZE)
#undef SPW_CHECK_SIZE

/* A build without optimisation, or with a sanitizer, gains little from a copy for each caller, and
 * would take up to three times as long to compile them. */
#if defined(__OPTIMIZE__) && !defined(SPW_SANITIZED)
#define SPW_INLINE static inline __attribute__((always_inline))
#else
#define SPW_INLINE static inline
#endif

/* Calls an SPW_INLINE `function(size, ...)` with the size of a value as a constant, so that its
 * memcpy() of one value becomes one move. */
#define SPW_WITH_SIZE(size, function, ...)                                                         \
  ((size) == 8   ? function(8, __VA_ARGS__)                                                        \
   : (size) == 4 ? function(4, __VA_ARGS__)                                                        \
   : (size) == 2 ? function(2, __VA_ARGS__)                                                        \
   : (size) == 1 ? function(1, __VA_ARGS__)                                                        \
                 : function(16, __VA_ARGS__))

/* The same for the width of an index. */
#define SPW_WITH_BITS(bits, function, ...)                                                         \
  ((bits) == 32 ? function(32, __VA_ARGS__) : function(64, __VA_ARGS__))

#endif
