/* Checking and filtering a block's keys, and reading its lines' ends and its places from them. */
#ifndef SPW_CPU_KERNEL_KEYS_H
#define SPW_CPU_KERNEL_KEYS_H

#include "src/arithmetic.h"
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

static bool keys_are_sound(const spw_keys *keys, int64_t lines, int64_t places, bool backward) {
  const signed_lane *items = keys->items;
  const int64_t last = keys->count - 1;
  if (last < 0) {
    return true;
  }
  const signed_lane place_mask = (signed_lane)(((lane)1 << keys->line_shift) - 1);
  const signed_lane flip = backward ? ~place_mask : 0; /* so that falling lines rise */
  const signed_lane last_place = (signed_lane)(2 * (places - 1));
  /* Each of these differences is negative at a fault. They wrap only for a key of no line. */
  lane faults = (lane)last_place - (lane)(items[last] & place_mask);
  lane any_bits = (lane)items[last];
  for (int64_t k = 0; k < last; k++) {
    faults |= ((lane)(items[k + 1] ^ flip) + ~(lane)(items[k] ^ flip)) |
              ((lane)last_place - (lane)(items[k] & place_mask));
    any_bits |= (lane)items[k];
  }
  return ((faults | any_bits) & LANE_SIGN) == 0 &&
         items[backward ? 0 : last] >> keys->line_shift < lines;
}

static void reverse(lane *items, int64_t count) {
  int64_t low = 0;
  int64_t high = count;
  for (; high - low >= 2 * LANES; low += LANES, high -= LANES) {
    const lanes front = lanes_load_reversed(items + low);
    lanes_store(items + low, lanes_load_reversed(items + high - LANES));
    lanes_store(items + high - LANES, front);
  }
  for (; high - low >= 2; low++, high--) {
    const lane front = items[low];
    items[low] = items[high - 1];
    items[high - 1] = front;
  }
}

/* Keeps those of the vector at bit `k` of a word that are `shown` and `valid`. Returns their bits.
 */
SPW_INLINE uint64_t keep_shown(unsigned shown, uint64_t valid, int k, lanes keys, lane **to) {
  const uint64_t kept = lanes_bits(shown) & valid >> k;
  lanes_store(*to, lanes_compress((unsigned)kept, keys));
  *to += lanes_count((unsigned)kept);
  return kept << k;
}

/* The number that multiplies `odd` to 1 in a lane. Each Newton step doubles its right bits. */
static lane inverse_of(lane odd) {
  lane inverse = odd;
  for (int right_bits = 3; right_bits < LANE_BITS; right_bits *= 2) {
    inverse *= 2 - odd * inverse;
  }
  return inverse;
}

/* There is no vector division. But multiplying by the inverse of the step's odd part, and rotating
 * its twos away, gives the quotient of a multiple, and a huge number for anything else. */
SPW_INLINE lanes exact_quotient(lanes number, lane inverse, int twos) {
  const lanes scaled = number * inverse;
  return scaled >> twos | scaled << ((LANE_BITS - twos) % LANE_BITS);
}

static void select_steps(spw_keys *keys, int64_t step, int64_t places, uint64_t *kept,
                         spw_background *background) {
  const lane stride = (lane)(step < 0 ? -step : step);
  const int twos = __builtin_ctzll(stride);
  const lane inverse = inverse_of(stride >> twos);
  const lane place_mask = ((lane)1 << keys->line_shift) - 1;
  const lane flip = step < 0 ? (lane)-1 : 0; /* (q ^ -1) + places is places - 1 - q */
  const int64_t count = keys->count;
  lane *items = keys->items;
  lane *to = items;
  for (int64_t first = 0; first < count; first += 64) {
    spw_prefetch_step(background);
    spw_prefetch_step(background);
    const uint64_t valid = spw_low_bits(count - first);
    uint64_t word = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 64; k += LANES) {
      const lanes key = lanes_load(items + first + k);
      const lanes quotient = exact_quotient((key & place_mask) >> 1, inverse, twos);
      const lanes place = (quotient ^ flip) + ((lane)places & flip);
      word |= keep_shown(lanes_less_unsigned(quotient, lanes_splat((lane)places)), valid, k,
                         (key & ~place_mask) | place << 1, &to);
    }
    kept[first / 64] = word;
  }
  keys->count = to - items;
  if (step < 0) {
    reverse(items, keys->count);
  }
}

/* The look-ups have a loop of their own, so that the filter never waits for one. */
static void sift(spw_keys *keys, const spw_sieve *given, int64_t offset, int64_t first_place,
                 uint64_t *kept, spw_background *background) {
  enum { AT_ONCE = 256 };
  const spw_sieve sieve = *given;
  const lane place_mask = ((lane)1 << keys->line_shift) - 1;
  const lane replaced = sieve.exact ? place_mask : 0;
  const int64_t count = keys->count;
  lane *items = keys->items, *to = items;
  lane places[AT_ONCE] = {0};
  for (int64_t first = 0; first < count; first += AT_ONCE) {
    const int64_t length = spw_min(count - first, AT_ONCE);
    for (int64_t k = 0; k < length; k += LANES) {
      const lanes key = lanes_load(items + first + k);
      lanes_store(places + k, (((key & place_mask) >> 1) + (lane)offset) >> sieve.shift);
    }
#pragma GCC unroll 8
    for (int64_t k = 0; k < length; k++) {
      places[k] = (lane)(int32_t)lanes_bits((unsigned)sieve.places[places[k]]);
    }
    for (int64_t done = 0; done < length; done += 64) {
      spw_prefetch_step(background);
      spw_prefetch_step(background);
      const uint64_t valid = spw_low_bits(length - done);
      uint64_t word = 0;
#pragma GCC unroll 8
      for (int k = 0; k < 64; k += LANES) {
        const lanes key = lanes_load(items + first + done + k),
                    place = lanes_load(places + done + k);
        word |= keep_shown(lanes_less(lanes_splat((lane)-1), place), valid, k,
                           (key & ~replaced) | ((place - (lane)first_place) << 1 & replaced), &to);
      }
      kept[(first + done) / 64] = word;
    }
  }
  keys->count = to - items;
}

/* Long lines: one search each is less work than a look at every key. The searches take their steps
 * together, so that none waits for its last load. */
static void search_line_ends(const spw_keys *keys, int64_t lines, lane *restrict ends) {
  const lane *items = keys->items;
  const int shift = keys->line_shift;
  memset(ends, 0, (size_t)lines * sizeof *ends);
  for (int64_t length = keys->count + 1; length > 1; length -= length / 2) {
    const lane half = (lane)(length / 2);
    for (int64_t line = 0; line < lines; line++) {
      ends[line] += items[ends[line] + half - 1] >> shift <= (lane)line ? half : 0;
    }
  }
}

/* Short lines: a key ends its line if the next is of a later one. */
static void scan_line_ends(const spw_keys *keys, int64_t lines, lane *restrict ends, lane *spare) {
  lane *items = keys->items;
  const int64_t count = keys->count;
  const int shift = keys->line_shift;
  const lane place_mask = ((lane)1 << shift) - 1;
  lanes_store(items + count, lanes_splat(LANE_SIGN - 1)); /* equal keys, which end nothing more */
  items[count + LANES] = LANE_SIGN - 1;
  int64_t last_count = 0;
  lanes positions = lanes_ramp() + 1;
#pragma GCC unroll 4
  for (int64_t k = 0; k < count; k += LANES, positions += LANES) {
    const unsigned last = lanes_less(lanes_load(items + k) | place_mask, lanes_load(items + k + 1));
    lanes_store(ends + last_count, lanes_compress(last, positions));
    last_count += lanes_count(last);
  }
  if (last_count == lines) {
    return;
  }
  memcpy(spare, ends, (size_t)last_count * sizeof *ends);
  memset(ends, 0, (size_t)lines * sizeof *ends);
#pragma GCC unroll 4
  for (int64_t i = 0; i < last_count; i++) {
    ends[items[spare[i] - 1] >> shift] = spare[i];
  }
  lanes reached = {0}; /* an empty line ends where it starts */
  for (int64_t line = 0; line < lines; line += LANES) {
    lanes_store(ends + line, lanes_running_max(lanes_load(ends + line), &reached));
  }
}

static void find_ends(const spw_keys *keys, int64_t lines, void *ends, void *spare) {
  if (keys->count > lines * (16 + 6 * LANES)) {
    search_line_ends(keys, lines, ends);
  } else {
    scan_line_ends(keys, lines, ends, spare);
  }
}

static void decode(const spw_keys *keys, int64_t first_place, void *indices) {
  const lane *items = keys->items;
  const int64_t count = keys->count;
  const lane place_mask = ((lane)1 << keys->line_shift) - 1;
#pragma omp simd
  for (int64_t k = 0; k < count; k++) {
    ((lane *)indices)[k] = ((items[k] & place_mask) >> 1) + (lane)first_place;
  }
}

#endif
