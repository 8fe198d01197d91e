/* The element-wise ops. A new op is one new row, from which its name, its typing, its CPU loops and
 * its OpenCL source all follow. This file is both C11 and OpenCL C: see scalar.h.
 *
 * A row gives the op's rule, which says what types it takes and returns, and a formula in the
 * arguments a, b and c for each kind of value. A dash stands where the rule has no such loop.
 * Booleans use the integer formula, and any result but 0 is true. spw_bits() makes integers wrap.
 * A complex formula starts with a function of complex_math.h, such as complex_make(re, im). */
#ifndef SPW_OPS_TABLE_H
#define SPW_OPS_TABLE_H

/* clang-format off */
/*  name           symbol  arity  rule        intersects
 *  integer                      real                        complex */
#define SPW_OPS(X)                                                                        \
  X(add,           "+",    2,     closed,     false,                                      \
    spw_bits(a) + spw_bits(b),   a + b,                      complex_add(a, b))           \
  X(subtract,      "-",    2,     numeric,    false,                                      \
    spw_bits(a) - spw_bits(b),   a - b,                      complex_subtract(a, b))      \
  X(multiply,      "*",    2,     closed,     true,                                       \
    spw_bits(a) * spw_bits(b),   a * b,                      complex_multiply(a, b))      \
  X(divide,        "/",    2,     quotient,   false,                                      \
    -,                           a / b,                      complex_divide(a, b))        \
  X(minimum,       "",     2,     closed,     false,                                      \
    a < b ? a : b,               a < b || a != a ? a : b,    complex_minimum(a, b))       \
  X(maximum,       "",     2,     closed,     false,                                      \
    a > b ? a : b,               a > b || a != a ? a : b,    complex_maximum(a, b))       \
  X(power,         "**",   2,     widening,   false,                                      \
    spw_integer_power(a, b),     pow(a, b),                  complex_power(a, b))         \
  X(equal,         "==",   2,     comparison, false,                                      \
    a == b,                      a == b,                     complex_equal(a, b))         \
  X(not_equal,     "!=",   2,     comparison, false,                                      \
    a != b,                      a != b,                     complex_equal(a, b) == 0)    \
  X(less,          "<",    2,     comparison, false,                                      \
    a < b,                       a < b,                      complex_less(a, b))          \
  X(less_equal,    "<=",   2,     comparison, false,                                      \
    a <= b,                      a <= b,                     complex_less_equal(a, b))    \
  X(greater,       ">",    2,     comparison, false,                                      \
    a > b,                       a > b,                      complex_less(b, a))          \
  X(greater_equal, ">=",   2,     comparison, false,                                      \
    a >= b,                      a >= b,                     complex_less_equal(b, a))    \
  X(logical_and,   "",     2,     logical,    true,                                       \
    (a != 0) & (b != 0),         -,                          -)                           \
  X(logical_or,    "",     2,     logical,    false,                                      \
    a | b,                       -,                          -)                           \
  X(logical_xor,   "",     2,     logical,    false,                                      \
    (a != 0) ^ (b != 0),         -,                          -)                           \
  X(logical_not,   "",     1,     logical,    false,                                      \
    a == 0,                      -,                          -)                           \
  X(negative,      "-",    1,     numeric,    false,                                      \
    -spw_bits(a),                -a,                         complex_make(-a.re, -a.im))  \
  X(absolute,      "abs",  1,     magnitude,  false,                                      \
    spw_integer_absolute(a),     fabs(a),                    complex_absolute(a))         \
  X(sqrt,          "",     1,     inexact,    false,                                      \
    -,                           sqrt(a),                    complex_sqrt(a))             \
  X(exp,           "",     1,     inexact,    false,                                      \
    -,                           exp(a),                     complex_exp(a))              \
  X(log1p,         "",     1,     inexact,    false,                                      \
    -,                           log1p(a),                   complex_log1p(a))            \
  X(tanh,          "",     1,     inexact,    false,                                      \
    -,                           tanh(a),                    complex_tanh(a))             \
  X(where,         "",     3,     choice,     false,                                      \
    a ? b : c,                   a ? b : c,                  complex_choose(a, b, c))

/* The loops that each rule gives an op, and what they return. ops.c picks among them.
 *
 *   closed      every type, and returns it
 *   choice      as closed, but the first argument is a condition
 *   numeric     as closed, but bool is an error
 *   widening    as closed, but bool becomes int32
 *   quotient    real and complex; the others become float64
 *   inexact     real and complex; bool becomes float32, and integers float64
 *   magnitude   as closed, but complex returns real
 *   comparison  every type, and returns bool
 *   logical     every argument becomes bool
 *
 * SPW_LOOPS_<rule>(Y, ...) calls Y(op, arity, type, result type, formula) for each loop. */
#define SPW_LOOPS_closed(Y, op, n, i, r, z)     SPW_FROM_BOOL(Y, op, n, SPW_ITSELF, i, r, z)
#define SPW_LOOPS_choice(Y, op, n, i, r, z)     SPW_FROM_BOOL(Y, op, n, SPW_ITSELF, i, r, z)
#define SPW_LOOPS_numeric(Y, op, n, i, r, z)    SPW_FROM_INTEGER(Y, op, n, SPW_ITSELF, i, r, z)
#define SPW_LOOPS_widening(Y, op, n, i, r, z)   SPW_FROM_INTEGER(Y, op, n, SPW_ITSELF, i, r, z)
#define SPW_LOOPS_quotient(Y, op, n, i, r, z)   SPW_FROM_REAL(Y, op, n, SPW_ITSELF, r, z)
#define SPW_LOOPS_inexact(Y, op, n, i, r, z)    SPW_FROM_REAL(Y, op, n, SPW_ITSELF, r, z)
#define SPW_LOOPS_magnitude(Y, op, n, i, r, z)  SPW_FROM_BOOL(Y, op, n, SPW_REAL_PART, i, r, z)
#define SPW_LOOPS_logical(Y, op, n, i, r, z)    Y(op, n, b8, spw_b8, (i) != 0)
/* In a caller's array any byte but 0 is true, and all of those are equal. */
#define SPW_LOOPS_comparison(Y, op, n, i, r, z)                 \
  Y(op, n, b8, spw_b8, (a = a != 0, b = b != 0, i))             \
  SPW_FROM_INTEGER(Y, op, n, SPW_TRUTH, i, r, z)

#define SPW_ITSELF(type, part)    spw_##type
#define SPW_REAL_PART(type, part) spw_##part
#define SPW_TRUTH(type, part)     spw_b8

#define SPW_FROM_BOOL(Y, op, n, RESULT, i, r, z)                \
  Y(op, n, b8, RESULT(b8, b8), (i) != 0)                        \
  SPW_FROM_INTEGER(Y, op, n, RESULT, i, r, z)
#define SPW_FROM_INTEGER(Y, op, n, RESULT, i, r, z)             \
  Y(op, n, i32, RESULT(i32, i32), i)                            \
  Y(op, n, i64, RESULT(i64, i64), i)                            \
  SPW_FROM_REAL(Y, op, n, RESULT, r, z)
#define SPW_FROM_REAL(Y, op, n, RESULT, r, z)                   \
  Y(op, n, f32, RESULT(f32, f32), r)                            \
  Y(op, n, c64, RESULT(c64, f32), spw_c64_##z)                  \
  SPW_IF_F64(Y(op, n, f64, RESULT(f64, f64), r))                \
  SPW_IF_F64(Y(op, n, c128, RESULT(c128, f64), spw_c128_##z))
/* clang-format on */

#endif
