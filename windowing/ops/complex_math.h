/* Complex arithmetic with NumPy's special values, in both C11 and OpenCL C: see scalar.h.
 *
 * This file is read twice. The first reading defines spw_c64_complex_add() and the rest, and the
 * second their spw_c128 twins. */
#if !defined(SPW_HAS_C64_MATH) || defined(SPW_HAS_F64)

#ifndef SPW_HAS_C64_MATH
#define SPW_HAS_C64_MATH
#define COMPLEX spw_c64
#define REAL float
#define REAL_MAX FLT_MAX
#define REAL_MIN FLT_MIN
#define LARGE_EXPONENT 88 /* exp() of this is still finite */
#define SAFE_TO_SQUARE 0x1p40F
#define RESCALE 0x1p90F
#define NAMED(name) spw_c64_complex_##name
#else
#define COMPLEX spw_c128
#define REAL double
#define REAL_MAX DBL_MAX
#define REAL_MIN DBL_MIN
#define LARGE_EXPONENT 709
#define SAFE_TO_SQUARE 0x1p400
#define RESCALE 0x1p600
#define NAMED(name) spw_c128_complex_##name
#endif

static inline COMPLEX NAMED(make)(REAL re, REAL im) {
  const COMPLEX z = {re, im};
  return z;
}

static inline COMPLEX NAMED(choose)(bool first, COMPLEX a, COMPLEX b) {
  return NAMED(make)(first ? a.re : b.re, first ? a.im : b.im);
}

static inline COMPLEX NAMED(add)(COMPLEX a, COMPLEX b) {
  return NAMED(make)(a.re + b.re, a.im + b.im);
}

static inline COMPLEX NAMED(subtract)(COMPLEX a, COMPLEX b) {
  return NAMED(make)(a.re - b.re, a.im - b.im);
}

/* Fused just where NumPy's is, so that the two agree to the bit. */
static inline COMPLEX NAMED(multiply)(COMPLEX a, COMPLEX b) {
  return NAMED(make)(fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re));
}

/* Smith's method: dividing through by the divisor's larger part keeps the squares in range. Both
 * parts are sums, as GCC 12 fuses a sum beside a difference even with contraction off. */
static inline COMPLEX NAMED(divide)(COMPLEX a, COMPLEX b) {
  const bool upright = fabs(b.re) >= fabs(b.im);
  const COMPLEX top = NAMED(choose)(upright, a, NAMED(make)(a.im, -a.re));
  const COMPLEX bottom = NAMED(choose)(upright, b, NAMED(make)(b.im, -b.re));
  const REAL ratio = bottom.im / bottom.re;
  const REAL scale = 1 / (bottom.re + bottom.im * ratio);
  const REAL minus_re = upright ? -a.re : -a.im;
  const COMPLEX quotient =
      NAMED(make)((top.re + top.im * ratio) * scale, (top.im + minus_re * ratio) * scale);
  const REAL infinity = INFINITY;
  return NAMED(choose)(b.re == 0 && b.im == 0, NAMED(make)(a.re * infinity, a.im * infinity),
                       quotient);
}

/* As hypot(), in a form that vectorises: a power of two keeps the squares in range. */
static inline REAL NAMED(absolute)(COMPLEX a) {
  const REAL size = fabs(a.re) + fabs(a.im);
  const REAL scale = size > SAFE_TO_SQUARE ? 1 / RESCALE : size < 1 / SAFE_TO_SQUARE ? RESCALE : 1;
  const REAL re = a.re * scale;
  const REAL im = a.im * scale;
  const REAL modulus = sqrt(re * re + im * im) / scale;
  return fabs(a.re) == INFINITY || fabs(a.im) == INFINITY ? INFINITY : modulus;
}

static inline bool NAMED(has_nan)(COMPLEX a) { return isnan(a.re) || isnan(a.im); }

static inline bool NAMED(equal)(COMPLEX a, COMPLEX b) { return a.re == b.re && a.im == b.im; }

/* By the real parts, then by the imaginary ones. False if any part is NaN. */
static inline bool NAMED(less)(COMPLEX a, COMPLEX b) {
  return a.re == b.re ? a.im < b.im : a.re < b.re && !isnan(a.im) && !isnan(b.im);
}

static inline bool NAMED(less_equal)(COMPLEX a, COMPLEX b) {
  return NAMED(less)(a, b) || NAMED(equal)(a, b);
}

static inline COMPLEX NAMED(minimum)(COMPLEX a, COMPLEX b) {
  return NAMED(choose)(NAMED(has_nan)(a) || NAMED(less_equal)(a, b), a, b);
}

static inline COMPLEX NAMED(maximum)(COMPLEX a, COMPLEX b) {
  return NAMED(choose)(NAMED(has_nan)(a) || NAMED(less_equal)(b, a), a, b);
}

/* An even power of two that brings |a| well inside the range of normal numbers. */
static inline REAL NAMED(safe_scale)(COMPLEX a) {
  const REAL larger = fmax(fabs(a.re), fabs(a.im));
  return larger > REAL_MAX / 4 ? 0.25F : larger < REAL_MIN * 4 ? 0x1p54F : 1.0F;
}

/* The root's larger part comes from a sum of two positive numbers, so nothing cancels. */
static inline COMPLEX NAMED(sqrt)(COMPLEX a) {
  if (isinf(a.im)) {
    return NAMED(make)(INFINITY, a.im);
  }
  if (a.re == 0 && a.im == 0) {
    return NAMED(make)(0, a.im);
  }
  const REAL scale = NAMED(safe_scale)(a);
  const REAL sum = fabs(a.re * scale) + hypot(a.re * scale, a.im * scale);
  const REAL larger = sqrt(sum / 2) / sqrt(scale);
  const REAL smaller = fabs(a.im) / (2 * larger);
  return a.re >= 0 ? NAMED(make)(larger, copysign(smaller, a.im))
                   : NAMED(make)(smaller, copysign(larger, a.im));
}

static inline COMPLEX NAMED(exp)(COMPLEX a) {
  if (a.im == 0) {
    return NAMED(make)(exp(a.re), a.im);
  }
  if (isinf(a.re) && !isfinite(a.im)) {
    return a.re < 0 ? NAMED(make)(0, 0) : NAMED(make)(a.re, NAN);
  }
  /* A small sine or cosine can bring a modulus that overflows back into range. */
  const bool in_halves = a.re > LARGE_EXPONENT;
  const REAL first = exp(in_halves ? a.re / 2 : a.re);
  const REAL second = in_halves ? first : 1;
  return NAMED(make)(first * cos(a.im) * second, first * sin(a.im) * second);
}

/* |a|^2 - 1, with the digits that rounding the squares would lose. For a near the unit circle. */
static inline REAL NAMED(squared_modulus_less_one)(COMPLEX a) {
  const REAL x = fabs(a.re) > fabs(a.im) ? a.re : a.im;
  const REAL y = fabs(a.re) > fabs(a.im) ? a.im : a.re;
  const REAL larger = x * x;
  const REAL smaller = y * y;
  const REAL share =
      (REAL)(4 * smaller >= 1) / 2; /* of the 1, so that both differences are exact */
  return (larger - (1 - share)) + (smaller - share) + (fma(x, x, -larger) + fma(y, y, -smaller));
}

static inline COMPLEX NAMED(log)(COMPLEX a) {
  /* Here the modulus rounds to 1, and a large exponent would magnify what was lost. */
  const REAL excess = NAMED(squared_modulus_less_one)(a);
  if (4 * fabs(excess) < 1) {
    return NAMED(make)(log1p(excess) / 2, atan2(a.im, a.re));
  }
  const REAL scale = NAMED(safe_scale)(a);
  return NAMED(make)(log(hypot(a.re * scale, a.im * scale)) - log(scale), atan2(a.im, a.re));
}

/* NumPy forms 1 + a first, and so loses the real part's digits near 0. This follows it. */
static inline COMPLEX NAMED(log1p)(COMPLEX a) {
  return NAMED(make)(log(hypot(a.re + 1, a.im)), atan2(a.im, a.re + 1));
}

/* (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), whose divisor cannot cancel. */
static inline COMPLEX NAMED(tanh)(COMPLEX a) {
  if (a.im == 0) {
    return NAMED(make)(tanh(a.re), a.im);
  }
  if (!isfinite(a.im)) {
    return isinf(a.re) ? NAMED(make)(copysign((REAL)1, a.re), 0)
                       : NAMED(make)(a.re == 0 ? a.re : NAN, NAN);
  }
  const REAL sine = sin(a.im);
  const REAL cosine = cos(a.im);
  if (2 * fabs(a.re) > LARGE_EXPONENT) {
    const REAL decay = exp(-fabs(a.re));
    return NAMED(make)(copysign((REAL)1, a.re), 4 * sine * cosine * decay * decay);
  }
  const REAL growth = sinh(a.re);
  const REAL divisor = growth * growth + cosine * cosine;
  return NAMED(make)(growth * cosh(a.re) / divisor, sine * cosine / divisor);
}

/* NumPy's power does not fuse, which shows where a product overflows. */
static inline COMPLEX NAMED(unfused_product)(COMPLEX a, COMPLEX b) {
  return NAMED(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* By squaring. The powers 1 to 3 never multiply by 1, which would turn an inf into NaN. */
static inline COMPLEX NAMED(whole_power)(COMPLEX a, int exponent) {
  if (exponent >= 1 && exponent <= 3) {
    const COMPLEX square = NAMED(unfused_product)(a, a);
    return exponent == 1 ? a : exponent == 2 ? square : NAMED(unfused_product)(a, square);
  }
  const COMPLEX one = NAMED(make)(1, 0);
  COMPLEX product = one;
  for (int bits = exponent < 0 ? -exponent : exponent; bits != 0; bits >>= 1) {
    product = bits & 1 ? NAMED(unfused_product)(product, a) : product;
    a = NAMED(unfused_product)(a, a);
  }
  return exponent < 0 ? NAMED(divide)(one, product) : product;
}

/* With 1 for an infinite part of an infinite number, and 0 for its other part and for NaN. */
static inline COMPLEX NAMED(direction)(COMPLEX a) {
  if (isinf(a.re) || isinf(a.im)) {
    return NAMED(make)(copysign((REAL)(isinf(a.re) ? 1 : 0), a.re),
                       copysign((REAL)(isinf(a.im) ? 1 : 0), a.im));
  }
  return NAMED(make)(isnan(a.re) ? 0 : a.re, isnan(a.im) ? 0 : a.im);
}

/* The product of C's Annex G, which stays infinite where the plain one has NaN in both parts. */
static inline COMPLEX NAMED(multiply_infinities)(COMPLEX a, COMPLEX b) {
  const COMPLEX plain = NAMED(unfused_product)(a, b);
  const bool infinite = isinf(fmax(fabs(a.re), fabs(a.im)) * fmax(fabs(b.re), fabs(b.im)));
  if (!infinite || !isnan(plain.re) || !isnan(plain.im)) {
    return plain;
  }
  const COMPLEX direction = NAMED(unfused_product)(NAMED(direction)(a), NAMED(direction)(b));
  return NAMED(make)(direction.re * INFINITY, direction.im * INFINITY);
}

static inline COMPLEX NAMED(power)(COMPLEX a, COMPLEX b) {
  if (b.re == 0 && b.im == 0) {
    return NAMED(make)(1, 0);
  }
  if (a.re == 0 && a.im == 0) {
    return b.re > 0 ? NAMED(make)(0, 0) : NAMED(make)(NAN, NAN);
  }
  if (b.im == 0 && fabs(b.re) < 100 && b.re == trunc(b.re)) {
    return NAMED(whole_power)(a, (int)b.re);
  }
  return NAMED(exp)(NAMED(multiply_infinities)(b, NAMED(log)(a)));
}

#undef COMPLEX
#undef REAL
#undef REAL_MAX
#undef REAL_MIN
#undef LARGE_EXPONENT
#undef SAFE_TO_SQUARE
#undef RESCALE
#undef NAMED

#endif
