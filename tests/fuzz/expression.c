#include "tests/fuzz/fuzz.h"

#include "src/arithmetic.h"

#include <string.h>

/* The text is parsed and computed. An update changes its operands, so each run gets new ones. */
void fuzz_expression(const uint8_t *bytes, size_t length) {
  static const struct {
    const char *name;
    spw_format format;
    spw_type type;
  } operands[] = {{"A", SPW_FORMAT_CSR, SPW_TYPE_F64},
                  {"B", SPW_FORMAT_CSC, SPW_TYPE_I32},
                  {"C", SPW_FORMAT_DENSE, SPW_TYPE_C64},
                  {"M", SPW_FORMAT_CSR, SPW_TYPE_BOOL}};
  spw_context *context = fuzz_context(1, 2);
  spw_binding bindings[SPW_COUNT_OF(operands)];
  for (size_t i = 0; i < SPW_COUNT_OF(operands); i++) {
    const spw_generator generator = {
        6, 6, 0.5, i, SPW_STRUCTURE_UNIFORM, operands[i].type, operands[i].format};
    bindings[i].name = operands[i].name;
    FUZZ_CHECK(spw_generate(context, &generator, &bindings[i].tensor) == SPW_OK);
  }

  char *text = strndup((const char *)bytes, length);
  spw_tensor *result = NULL;
  if (spw_eval(context, text, bindings, SPW_COUNT_OF(bindings), SPW_FORMAT_AUTO, &result) ==
      SPW_OK) {
    fuzz_check_canonical(context, result);
  } else {
    FUZZ_CHECK(result == NULL && spw_error_message()[0] != '\0');
  }
  free(text);
  spw_tensor_free(result);
  for (size_t i = 0; i < SPW_COUNT_OF(bindings); i++) {
    fuzz_check_canonical(context, bindings[i].tensor);
    spw_tensor_free(bindings[i].tensor);
  }
}
