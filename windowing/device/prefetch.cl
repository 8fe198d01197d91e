/* A hint to bring a value into the cache, where USE_PTX allows one. */
INLINE void fetch_ahead(const __global void *address) {
#if USE_PTX
  __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/* The same for many bytes. Each lane of one warp calls this. */
INLINE void fetch_bytes_ahead(const __global char *first, uint bytes) {
#if USE_PTX && __CUDA_ARCH__ >= 900
  const uint skipped = -(ulong)first % 16; /* as this instruction takes aligned pieces of 16 */
  if (get_local_id(0) % 32 == 0 && bytes >= skipped + 16) {
    __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                     :
                     : "l"(first + skipped), "r"((bytes - skipped) / 16 * 16));
  }
#elif USE_PTX
  enum { PER_HINT = 64 };
#pragma unroll 1
  for (uint at = get_local_id(0) % 32 * PER_HINT; at < bytes; at += 32 * PER_HINT) {
    fetch_ahead(first + at);
  }
#endif
}
