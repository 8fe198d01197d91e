#include "formats/files/kinds.h"

#include "formats/files/text.h"
#include "src/arithmetic.h"

#include <string.h>

#define ENDING(ending) "." #ending,
static const char *const format_endings[] = {SPW_FILE_FORMATS(ENDING)};
static const char *const compression_endings[] = {SPW_COMPRESSIONS(ENDING)};
#undef ENDING

/* Cuts one of the endings off, and returns its number from 1, or else 0. */
static int cut_ending(const char *name, size_t *length, const char *const *endings, size_t count) {
  for (size_t ending = 0; ending < count; ending++) {
    if (spw_has_ending(name, *length, endings[ending])) {
      *length -= strlen(endings[ending]);
      return (int)ending + 1;
    }
  }
  return 0;
}

spw_file_kind spw_file_kind_of(const char *name) {
  spw_file_kind kind = {.stem_length = strlen(name)};
  kind.compression =
      cut_ending(name, &kind.stem_length, compression_endings, SPW_COUNT_OF(compression_endings));
  kind.format = cut_ending(name, &kind.stem_length, format_endings, SPW_COUNT_OF(format_endings));
  return kind;
}
