/* The ops, from the same text as the CPU's. */
#include "windowing/ops/table.h"
#include "windowing/ops/value_types.h"

#include "windowing/ops/complex_math.h" /* complex64 */

#include "windowing/ops/complex_math.h" /* complex128 */

#include "windowing/ops/scalar.h"
