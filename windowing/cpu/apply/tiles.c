#include "windowing/cpu/apply/tiles.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "windowing/cpu/apply/values.h"

#include <string.h>

enum { ALL_TILES_BYTES = 12 << 10, LONGEST_TILE = 1024 };

typedef struct slot {
  spw_loop loop;
  size_t size;
  char *tile;
  const void *values;  /* of the present tile: `tile`, or an operand's own */
  const spw_span *run; /* a LOAD: its present run, if it has runs, */
  int64_t next;        /* and the first value not yet taken */
  int64_t filled;      /* a SCALAR: how much of the tile holds it */
} slot;

struct spw_tiles {
  int64_t length; /* a multiple of 64, so that a tile starts on a word of presence bits */
  char *joined;   /* a tile, for values that straddle runs */
  char *outgoing; /* a tile and a cache line, in which a streamed result gathers */
  slot slots[];
};

static int64_t entry_bytes(const spw_program *program) {
  int64_t bytes = 0;
  for (int number = 0; number < program->step_count; number++) {
    bytes += (int64_t)spw_type_size(program->steps[number].type);
  }
  return bytes;
}

static int64_t tile_length(int64_t bytes_per_entry) {
  return spw_clamp(ALL_TILES_BYTES / spw_max(bytes_per_entry, 1) / 64 * 64, 128, LONGEST_TILE);
}

static int64_t header_bytes(const spw_program *program) {
  const int64_t bytes = (int64_t)(sizeof(spw_tiles) + program->step_count * sizeof(slot));
  return spw_divide_up(bytes, SPW_CACHE_LINE) * SPW_CACHE_LINE;
}

int64_t spw_tiles_bytes(const spw_program *program) {
  const int64_t bytes = entry_bytes(program);
  return header_bytes(program) + tile_length(bytes) * (bytes + 2 * SPW_LARGEST_VALUE) +
         SPW_CACHE_LINE;
}

spw_tiles *spw_tiles_over(const spw_pass *pass, void *room) {
  const spw_program *program = pass->program;
  const int64_t length = tile_length(entry_bytes(program));
  spw_tiles *created = room;
  char *memory = (char *)created + header_bytes(program);
  for (int number = 0; number < program->step_count; number++) {
    const spw_step *step = &program->steps[number];
    slot *mine = &created->slots[number];
    *mine = (slot){.size = spw_type_size(step->type), .tile = memory, .values = memory};
    memory += (size_t)length * mine->size;
    if (step->kind == SPW_STEP_APPLY) {
      mine->loop = spw_op_loop(pass->context->isa, step->op, step->loop);
    } else if (step->kind == SPW_STEP_CAST) {
      mine->loop =
          spw_cast_loop(pass->context->isa, program->steps[step->arguments[0]].type, step->type);
    }
  }
  created->length = length;
  created->joined = memory;
  created->outgoing = memory + length * SPW_LARGEST_VALUE;
  return created;
}

/* The input's next `count` values as one array: in place if they are in one run, else in `spare`.
 */
static const void *take(slot *mine, const spw_input *input, int64_t count, char *spare) {
  const char *values = input->values;
  if (mine->run == NULL || mine->next + count <= mine->run->end) {
    mine->next += count;
    return values + (size_t)(mine->next - count) * mine->size;
  }
  for (int64_t done = 0; done < count;) {
    if (mine->next == mine->run->end) {
      mine->next = (++mine->run)->first;
    }
    const int64_t part = spw_min(count - done, mine->run->end - mine->next);
    memcpy(spare + (size_t)done * mine->size, values + (size_t)mine->next * mine->size,
           (size_t)part * mine->size);
    mine->next += part;
    done += part;
  }
  return spare;
}

static spw_stored_values take_stored(const spw_pass *pass, slot *mine, const spw_input *input,
                                     spw_span entries, char *spare) {
  const int64_t count = input->present != NULL ? pass->bytes->count_bits(input->present, entries)
                                               : spw_span_length(entries);
  return (spw_stored_values){take(mine, input, count, spare), input->present};
}

static void load(spw_worker *worker, const spw_step *step, slot *mine, const spw_input *input,
                 int64_t first, int64_t count) {
  if (input->values == NULL) {
    if (first == 0) {
      spw_values_fill(mine->tile, &step->fill, mine->size, count);
    }
    mine->values = mine->tile;
    return;
  }
  if (input->present == NULL) {
    mine->values = take(mine, input, count, mine->tile);
    return;
  }
  const spw_stored_values stored = take_stored(
      worker->pass, mine, input, (spw_span){first, first + count}, worker->tiles->joined);
  spw_values_expand(worker->pass->context->isa, mine->size, mine->tile, stored.values,
                    stored.present + first / 64, count, &step->fill, worker->background);
  mine->values = mine->tile;
}

static void watch(spw_worker *worker, const void *values, int64_t count) {
  const spw_pass *pass = worker->pass;
  const spw_layout *result = &pass->program->result;
  worker->met_fill =
      pass->dropping == SPW_WATCHES_FOR_FILL &&
      spw_values_include_fill(pass->context->isa, result->type, values, count, &result->fill);
}

/* In the bitwise or of all the exponents, the sign is set if any of theirs is. */
SPW_INLINE bool any_is_negative(size_t size, spw_type type, const char *exponents, int64_t count) {
  uint64_t any = 0;
  for (int64_t k = 0; k < count && size <= sizeof any; k++) {
    uint64_t exponent = 0;
    memcpy(&exponent, exponents + (size_t)k * size, size);
    any |= exponent;
  }
  return spw_integer_is_negative(type, &any);
}

static bool has_negative(const spw_step *step, const slot *exponents, int64_t count) {
  return SPW_WITH_SIZE(exponents->size, any_is_negative, step->loop, exponents->values, count);
}

/* Runs the steps before `end` for at most a tile of entries. The program's last step writes
 * straight to `out`. */
static spw_status apply_steps(spw_worker *worker, const spw_input *inputs, int end, int64_t first,
                              int64_t count, char *out) {
  const spw_pass *pass = worker->pass;
  slot *slots = worker->tiles->slots;
  const int last = pass->program->step_count - 1;
  if (spw_team_is_stopping_after(&worker->unpolled, count * end)) {
    return spw_team_poll();
  }
  for (int number = 0; number < end; number++) {
    const spw_step *step = &pass->program->steps[number];
    slot *mine = &slots[number];
    if (step->kind == SPW_STEP_LOAD) {
      load(worker, step, mine, &inputs[step->operand], first, count);
    } else if (step->kind == SPW_STEP_SCALAR) {
      if (mine->filled < count) {
        spw_values_fill(mine->tile, &step->fill, mine->size, mine->filled = count);
      }
    } else {
      if (step->checks_exponent && has_negative(step, &slots[step->arguments[1]], count)) {
        return spw_fail_negative_power();
      }
      const void *arguments[SPW_MAX_ARITY] = {slots[step->arguments[0]].values,
                                              slots[step->arguments[1]].values,
                                              slots[step->arguments[2]].values};
      mine->loop(number == last ? out : mine->tile, arguments, (size_t)count);
    }
  }
  return SPW_OK;
}

static spw_status apply_tile(spw_worker *worker, const spw_input *inputs, int64_t first,
                             int64_t count, char *out) {
  const int steps = worker->pass->program->step_count;
  const slot *last = &worker->tiles->slots[steps - 1];
  SPW_TRY(apply_steps(worker, inputs, steps, first, count, out));
  if (last->loop == NULL) {
    memcpy(out, last->values, (size_t)count * last->size);
  }
  watch(worker, out, count);
  return SPW_OK;
}

/* The last step's two arguments for some entries. If the pair's loop `expands` them, they are the
 * operands' stored values and presence bits. Otherwise the earlier steps compute them into tiles.
 */
static spw_status find_pair(spw_worker *worker, const spw_input *inputs, bool expands,
                            spw_span entries, spw_stored_values pair[2]) {
  const spw_program *program = worker->pass->program;
  const int last = program->step_count - 1;
  const int *arguments = program->steps[last].arguments;
  SPW_TRY(expands
              ? SPW_OK
              : apply_steps(worker, inputs, last, entries.first, spw_span_length(entries), NULL));
  for (int k = 0; k < 2; k++) {
    const spw_step *step = &program->steps[arguments[k]];
    slot *mine = &worker->tiles->slots[arguments[k]];
    pair[k] = !expands ? (spw_stored_values){mine->values, NULL}
              : k > 0 && arguments[1] == arguments[0]
                  ? pair[0]
                  : take_stored(worker->pass, mine, &inputs[step->operand], entries, mine->tile);
  }
  return SPW_OK;
}

static void copy_out(spw_worker *worker, void *to, const void *from, size_t bytes, bool streams) {
  if (streams) {
    worker->pass->bytes->stream(to, from, bytes, NULL);
  } else {
    memcpy(to, from, bytes);
  }
}

/* Whether the pair's loop takes the operands as they are stored. It expands them with zeros. */
static bool pair_expands(const spw_pass *pass, const spw_input *inputs) {
  bool expands = spw_pass_is_one_pair(pass);
  for (int number = 0; expands && number < pass->program->operand_count; number++) {
    const spw_step *load = &pass->program->steps[number];
    const spw_input *input = &inputs[load->operand];
    expands =
        input->values != NULL &&
        (input->present == NULL || spw_value_has_no_bits(&load->fill, spw_type_size(load->type)));
  }
  return expands;
}

/* The pair's loop writes groups of 64 values, and streams whole cache lines. The values at either
 * end that do not fill one are computed into a tile, and copied. */
static spw_status apply_pair(spw_worker *worker, const spw_input *inputs, int64_t count, char *out,
                             bool streams) {
  const spw_pass *pass = worker->pass;
  const spw_program *program = pass->program;
  const spw_step *last = &program->steps[program->step_count - 1];
  const bool watches = pass->dropping == SPW_WATCHES_FOR_FILL, expands = pair_expands(pass, inputs);
  spw_tiles *tiles = worker->tiles;
  const size_t size = spw_type_size(last->type);
  const bool aligns = streams || (expands && count > tiles->length);
  const int64_t head = aligns ? (int64_t)(-(uintptr_t)out % SPW_CACHE_LINE / size) : 0;
  for (int64_t first = 0, length = 0; first < count && !worker->met_fill; first += length) {
    const int64_t rest = count - first;
    length = first < head ? spw_min(head, rest)
             : rest < 64  ? rest
                          : spw_min(rest / 64 * 64, tiles->length);
    const spw_span entries = {first, first + length};
    spw_stored_values pair[2];
    SPW_TRY(find_pair(worker, inputs, expands, entries, pair));
    char *to = out + (size_t)first * size;
    if (length >= 64) {
      worker->met_fill =
          pass->pair(to, streams, pair, entries, &last->fill, worker->background) && watches;
    } else {
      pass->pair(tiles->outgoing, false, pair, entries, &last->fill, worker->background);
      watch(worker, tiles->outgoing, length);
      copy_out(worker, to, tiles->outgoing, (size_t)length * size, streams);
    }
  }
  return SPW_OK;
}

/* A streamed pair's tiles start at the result's cache lines, and so anywhere in a word of presence
 * bits. Its own loop can expand from there, but load() cannot. So with streaming, either no operand
 * may need expanding, or the pair's loop must expand them all. */
static bool suits_pair(const spw_pass *pass, const spw_input *inputs, bool streams) {
  int with_bits = 0;
  for (int k = 0; k < pass->program->operand_count; k++) {
    with_bits += inputs[k].present != NULL;
  }
  return pass->pair != NULL && (with_bits == 0 || !streams || pair_expands(pass, inputs));
}

spw_status spw_tiles_apply(spw_worker *worker, const spw_input *inputs, int64_t count, void *out,
                           bool streams) {
  const spw_pass *pass = worker->pass;
  const spw_program *program = pass->program;
  spw_tiles *tiles = worker->tiles;
  for (int number = 0; number < program->step_count; number++) {
    const spw_span *runs = inputs[program->steps[number].operand].runs;
    tiles->slots[number].run = runs;
    tiles->slots[number].next = runs != NULL ? runs->first : 0;
  }
  if (suits_pair(pass, inputs, streams)) {
    return apply_pair(worker, inputs, count, out, streams);
  }
  const size_t size = tiles->slots[program->step_count - 1].size;
  if (streams && program->step_count == 1 && inputs->runs == NULL && inputs->present == NULL &&
      inputs->values != NULL) {
    pass->bytes->stream(out, inputs->values, (size_t)count * size, worker->background);
    watch(worker, inputs->values, count);
    return SPW_OK;
  }
  char *to = out;
  size_t waiting = 0; /* bytes at the front of `outgoing`, short of a cache line of `out` */
  for (int64_t first = 0; first < count && !worker->met_fill; first += tiles->length) {
    const int64_t length = spw_min(count - first, tiles->length);
    SPW_TRY(apply_tile(worker, inputs, first, length, streams ? tiles->outgoing + waiting : to));
    size_t ready = waiting + (size_t)length * size;
    if (streams) {
      waiting = first + length < count ? ((uintptr_t)to + ready) % SPW_CACHE_LINE : 0;
      ready -= waiting;
      pass->bytes->stream(to, tiles->outgoing, ready, worker->background);
      memcpy(tiles->outgoing, tiles->outgoing + ready, waiting);
    }
    to += ready;
  }
  return SPW_OK;
}
