#include "windowing/opencl/scan.h"

#include "src/status.h"
#include "windowing/opencl/arrays.h"

extern const char spw_scan_cl[];

enum { PARTS_PER_UNIT = 4, TILES_WORTH_A_LAUNCH = 2 };

spw_status spw_cl_scan(spw_cl_buffer *counts, int bits, int64_t count, spw_cl_buffer *total) {
  spw_cl *cl = counts->cl;
  const spw_cl_variant variant = {.text = spw_scan_cl, .result_bits = bits};
  const int64_t group_size = spw_cl_group_size(cl);
  const int64_t tile = group_size * spw_cl_run_length(cl, &variant);
  const int64_t tiles = spw_max(spw_divide_up(count, tile), 1);
  const int64_t most_parts = PARTS_PER_UNIT * spw_max(spw_cl_info(cl)->compute_units, 1);
  const int64_t part_tiles =
      tiles <= TILES_WORTH_A_LAUNCH ? tiles : spw_divide_up(tiles, most_parts);
  const int64_t parts = spw_divide_up(tiles, part_tiles);

  spw_cl_buffer *sums = NULL;
  SPW_TRY(spw_cl_allocate(cl, parts - 1, sizeof(int64_t), &sums));
  spw_status status =
      SPW_CL_RUN(cl, &variant, "sum_parts", (parts - 1) * group_size, spw_cl_pointer(counts),
                 spw_cl_long(part_tiles * tile), spw_cl_pointer(sums));
  if (status == SPW_OK) {
    status = SPW_CL_RUN(cl, &variant, "scan_parts", parts * group_size, spw_cl_pointer(counts),
                        spw_cl_long(count), spw_cl_long(part_tiles * tile), spw_cl_pointer(sums),
                        spw_cl_pointer(total));
  }
  spw_cl_release(sums);
  return status;
}
