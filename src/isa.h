/* The instruction sets that the CPU kernels are compiled for, and the choice among them. */
#ifndef SPW_ISA_H
#define SPW_ISA_H

#include <spwin.h>

/* In rising order: a CPU that runs one runs those before it. */
typedef enum spw_isa { SPW_ISA_PORTABLE, SPW_ISA_AVX2, SPW_ISA_AVX512, SPW_ISA_COUNT } spw_isa;

spw_isa spw_isa_best(void);

/* The one that SPWIN_ISA names, or else the best. An unknown or unsupported name is an error. */
spw_status spw_isa_choose(spw_isa *isa);

const char *spw_isa_name(spw_isa isa);

void spw_cpu_name(char *name, size_t capacity);

/* Before Zen 3, AMD's pext and pdep are microcode, and take hundreds of cycles. Tests change it. */
extern bool spw_pext_is_slow;

/* A *_tmpl.c file is compiled once for each set, with SPW_VARIANT defined as its name. It exports
 * SPW_VARIANT_NAME(kernels), and ordinary code declares and picks among the copies like this:
 *
 *   SPW_DECLARE_VARIANTS(const kernel_table, kernels);
 *   const kernel_table *table = SPW_PICK_VARIANT(kernels, context->isa); */
#define SPW_PASTE_EXPANDED(a, b) a##_##b
#define SPW_PASTE(a, b) SPW_PASTE_EXPANDED(a, b)
#define SPW_VARIANT_NAME(name) SPW_PASTE(name, SPW_VARIANT)
#define SPW_DECLARE_VARIANTS(type, name) extern type name##_portable, name##_avx2, name##_avx512

#ifdef __x86_64__
#define SPW_PICK_VARIANT(name, isa)                                                                \
  ((isa) == SPW_ISA_AVX512 ? &name##_avx512                                                        \
   : (isa) == SPW_ISA_AVX2 ? &name##_avx2                                                          \
                           : &name##_portable)
#else
#define SPW_PICK_VARIANT(name, isa) ((void)(isa), &name##_portable)
#endif

#endif
