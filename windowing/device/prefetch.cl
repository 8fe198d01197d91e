#define FETCHED_BYTES 64 /* by one hint */

/* A hint to bring a value into the cache, where USE_PTX allows one. */
INLINE void fetch_ahead(const __global void *address) {
#if USE_PTX
  __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}
