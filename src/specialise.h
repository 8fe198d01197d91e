/* Loops that move values of any size, written once and compiled for each size. */
#ifndef SPW_SPECIALISE_H
#define SPW_SPECIALISE_H

#define SPW_INLINE static inline __attribute__((always_inline))

/* Calls an SPW_INLINE `function(size, ...)` with the size of a value as a constant, so that its
 * memcpy() of one value becomes one move. */
#define SPW_WITH_SIZE(size, function, ...)                                                         \
  ((size) == 8   ? function(8, __VA_ARGS__)                                                        \
   : (size) == 4 ? function(4, __VA_ARGS__)                                                        \
   : (size) == 1 ? function(1, __VA_ARGS__)                                                        \
                 : function(16, __VA_ARGS__))

/* The same for the width of an index. */
#define SPW_WITH_BITS(bits, function, ...)                                                         \
  ((bits) == 32 ? function(32, __VA_ARGS__) : function(64, __VA_ARGS__))

#endif
