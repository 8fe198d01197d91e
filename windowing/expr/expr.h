/* An expression is a tree of immutable, shared nodes. Element-wise ops commute with windows and
 * with a permutation of the axes, so both are pushed down to the leaves as the tree is built. */
#ifndef SPW_EXPR_H
#define SPW_EXPR_H

#include "formats/tensor.h"
#include "windowing/expr/window.h"
#include "windowing/ops/folds.h"
#include "windowing/ops/value.h"

/* A window on a tensor, or on what an earlier pass makes. */
typedef struct spw_leaf {
  spw_tensor *tensor;
  spw_revision *held; /* what it shows; NULL for a view, which shows the tensor's latest */
  spw_expr *computed; /* in place of the two above: a node that needs a pass of its own */
  spw_window window;
} spw_leaf;

typedef enum spw_expr_kind {
  SPW_EXPR_LEAF,
  SPW_EXPR_SCALAR, /* ops on scalars alone are folded, so every other node has a shape */
  SPW_EXPR_CAST,
  SPW_EXPR_APPLY,

  /* Windows do not commute with these, so they stand only behind a leaf. */
  SPW_EXPR_RESHAPE,
  SPW_EXPR_FOLD,    /* of the argument's last axes, as many as the node lacks */
  SPW_EXPR_PRODUCT, /* of a matrix and a dense matrix */
  SPW_EXPR_JOIN,    /* of parts that have its type */
  SPW_EXPR_RAMP     /* 0, 1, 2 and so on */
} spw_expr_kind;

struct spw_expr {
  atomic_int references;
  spw_expr_kind kind;
  spw_type type;
  int node_count; /* of the tree below, itself included */
  spw_shape shape;

  int argument_count;
  spw_expr *arguments[SPW_MAX_ARITY];
  union {
    spw_leaf leaf;
    struct {
      spw_value value;
      bool weak;
    };
    struct {
      spw_op op;
      spw_signature signature;
    };
    struct {
      spw_fold fold;
      bool finds_place; /* see spw_folding */
    };
    struct {
      spw_expr **parts; /* any number of them, so they are not `arguments` */
      int64_t part_count;
      int join_axis;
    };
  };
};

/* For spw_leaf_storage(), where no update is to be followed. */
#define SPW_NO_PLAN INT64_MAX

/* The storage that a leaf on a tensor reads now. A plan follows the updates made since it was
 * created, when spw_update_count() was `planned_at`. */
static inline spw_storage *spw_leaf_storage(const spw_leaf *leaf, int64_t planned_at) {
  const bool follows = leaf->held == NULL ||
                       (planned_at != SPW_NO_PLAN && leaf->tensor->revision->update > planned_at);
  return (follows ? leaf->tensor->revision : leaf->held)->storage;
}

spw_expr *spw_expr_retain(spw_expr *expr);

/* spw_expr_apply() for a row of the table of ops, and for no function of functions.h. */
spw_status spw_expr_apply_op(const char *op, spw_expr *const *operands, size_t operand_count,
                             spw_expr **expr);

/* `left op right` for two views. */
spw_status spw_expr_binary(const char *op, spw_view left, spw_view right, spw_expr **expr);

/* `source[window]`. Unless it `may_be_view`, it holds its values even if `source` is a view. */
spw_status spw_expr_through(spw_expr *source, const spw_window *window, bool may_be_view,
                            spw_expr **expr);

/* A leaf on a new node of the kind, type, shape and arguments of `draft`, which has no references
 * but those of a join's parts. This takes the parts over, even if it fails. */
spw_status spw_expr_computed_leaf(const spw_expr *draft, bool may_be_view, spw_expr **expr);

/* A leaf that holds this storage, through `window` if that is not NULL. */
spw_status spw_expr_of_storage(spw_storage *storage, const spw_window *window, spw_expr **expr);

/* What `tensor[indices]` selects, as a window. Lists that pair are axes of equal length, with a
 * place for each pair, of which the window shows the last. */
typedef struct spw_selected {
  spw_window window;
  unsigned paired; /* a bit for each such axis of the source */
  spw_shape shape; /* NumPy's, in which the pairs may have several axes */
} spw_selected;

/* Release the window even on failure. */
spw_status spw_select(const spw_shape *source, const spw_index *indices, size_t count,
                      spw_selected *selected);

/* Resolves `count` different axes of a tensor of this order, and marks them in a bit mask. */
spw_status spw_resolve_axes(const int *given, size_t count, int order, int *axes, unsigned *marked);

/* `source` repeated to `shape` by NumPy's rules for assignment, which also drop leading sides of 1.
 */
spw_status spw_expr_broadcast(spw_expr *source, const spw_shape *shape, spw_expr **expr);

/* The context whose threads help to resolve lists on `source`, or NULL. A GPU takes less time for a
 * window than one core does to copy its lists. Building an expression takes no context, but a
 * tensor on a device has one. */
static inline const spw_context *spw_expr_helpers(const spw_expr *source) {
  const bool is_tensor = source->kind == SPW_EXPR_LEAF && source->leaf.computed == NULL;
  return is_tensor ? spw_leaf_storage(&source->leaf, SPW_NO_PLAN)->device : NULL;
}

#endif
