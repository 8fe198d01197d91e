/* What a file's name says about its contents. */
#ifndef SPW_KINDS_H
#define SPW_KINDS_H

#include <spwin.h>

/* clang-format off */
#define SPW_FILE_FORMATS(X) X(mtx) X(npz) X(npy) X(tns)
/* libarchive writes zstd without a checksum, so that a damaged file could read as other values. */
#define SPW_WRITTEN_COMPRESSIONS(X) X(gz) X(bz2) X(xz)
#define SPW_COMPRESSIONS(X) SPW_WRITTEN_COMPRESSIONS(X) X(zst)

typedef enum spw_file_format {
  SPW_FILE_UNKNOWN,
#define SPW_ENUMERATOR(ending) SPW_FILE_##ending,
  SPW_FILE_FORMATS(SPW_ENUMERATOR)
#undef SPW_ENUMERATOR
} spw_file_format;

typedef enum spw_compression {
  SPW_UNCOMPRESSED,
#define SPW_ENUMERATOR(ending) SPW_COMPRESSION_##ending,
  SPW_COMPRESSIONS(SPW_ENUMERATOR)
#undef SPW_ENUMERATOR
} spw_compression;
/* clang-format on */

/* For messages and help: " .mtx .npz ...". */
#define SPW_LISTED_ENDING(ending) " ." #ending
#define SPW_FILE_ENDINGS SPW_FILE_FORMATS(SPW_LISTED_ENDING)
#define SPW_COMPRESSION_ENDINGS SPW_WRITTEN_COMPRESSIONS(SPW_LISTED_ENDING)

/* A .npz file is compressed within, so its name says so before the ending. */
#define SPW_COMPRESSED_NPZ ".compressed.npz"

typedef struct spw_file_kind {
  spw_file_format format;
  spw_compression compression;
  size_t stem_length; /* of the name without its endings */
} spw_file_kind;

spw_file_kind spw_file_kind_of(const char *name);

#endif
