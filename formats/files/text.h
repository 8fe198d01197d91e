/* Text as lines and words. A line ends with LF, CRLF or a bare CR. */
#ifndef SPW_TEXT_H
#define SPW_TEXT_H

#include "formats/files/source.h"
#include "src/context.h"

enum { SPW_LONGEST_LINE = 1 << 20, SPW_LONGEST_QUOTE = 40 };

/* Whole lines of a source. The last has a line end too, so scanning needs no other bound. */
typedef struct spw_lines {
  char *text;
  int64_t length, capacity;
  bool is_cut; /* the text is the start of one line that is longer than the limit */
} spw_lines;

/* Replaces the lines by the source's next ones, of which there are none only at its end. */
spw_status spw_lines_read(const spw_context *context, spw_source *source, spw_lines *lines);

/* Fails if the lines are cut. */
spw_status spw_lines_check(const spw_lines *lines);

/* Puts "name:line: " before this thread's message, and returns `status`. */
spw_status spw_blame_line(const spw_source *source, int64_t line, spw_status status);

static inline bool spw_is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

static inline bool spw_is_blank(char letter) { return letter == ' ' || letter == '\t'; }

static inline bool spw_ends_word(char letter) {
  return spw_is_blank(letter) || spw_is_line_end(letter);
}

/* Whether nothing but a comment is left of a line. */
static inline bool spw_ends_content(char letter) {
  return spw_is_line_end(letter) || letter == '%' || letter == '#';
}

static inline const char *spw_skip_blanks(const char *text) {
  while (spw_is_blank(*text)) {
    text++;
  }
  return text;
}

static inline const char *spw_skip_word(const char *text) {
  while (!spw_ends_word(*text)) {
    text++;
  }
  return text;
}

static inline const char *spw_next_line(const char *text, const char *end) {
  while (!spw_is_line_end(*text)) {
    text++;
  }
  return text[0] == '\r' && text + 1 < end && text[1] == '\n' ? text + 2 : text + 1;
}

/* As strncasecmp(), whose answer for an I depends on the locale. `lower` has no capitals. */
bool spw_equal_ignoring_case(const char *text, const char *lower, size_t length);

/* Whether the name ends so, in any case. */
bool spw_has_ending(const char *name, size_t length, const char *lower);

/* The start of a word, fit for a message: a byte that is not printable ASCII shows as `?`. */
typedef struct spw_quote {
  char text[SPW_LONGEST_QUOTE + 1];
} spw_quote;

spw_quote spw_quote_word(const char *word);

#endif
