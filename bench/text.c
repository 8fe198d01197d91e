#include "bench/text.h"

#include <ctype.h>
#include <jansson.h>

void bench_make_printable(char *text) {
  json_t *valid = json_string(text);
  for (; *text != '\0'; text++) {
    if (isascii(*text) ? iscntrl(*text) : valid == NULL) {
      *text = '?';
    }
  }
  json_decref(valid);
}
