// The loops that write strips: ending one when its strip is full, and keeping it vectorisable.

#include "shim.h"

#include "cfghooks.h"
#include "gimplify-me.h"
#include "gimplify.h"
#include "ssa.h"
#include "tree-scalar-evolution.h"
#include "tree-ssa-loop-ivopts.h"
#include "tree-ssa-loop-niter.h"
#include "tree-ssa-loop.h"

static bool writes_strip(loop_p loop) {
  bool found = false;
  basic_block *blocks = get_loop_body(loop);
  for (unsigned index = 0; index < loop->num_nodes; index++)
    for (gimple_stmt_iterator at = gsi_start_bb(blocks[index]); !gsi_end_p(at); gsi_next(&at))
      found |= is_strip_store(gsi_stmt(at));
  free(blocks);
  return found;
}

// How often the loop would repeat if `test` asked for this comparison alone, or null.
static tree repeats_by(loop_p loop, gcond *test, tree comparison) {
  gassign *part = definition(comparison);
  if (!part || TREE_CODE_CLASS(gimple_assign_rhs_code(part)) != tcc_comparison)
    return NULL_TREE;
  tree_code own = gimple_cond_code(test), code = gimple_assign_rhs_code(part);
  tree left = gimple_cond_lhs(test), right = gimple_cond_rhs(test);
  if (FLOAT_TYPE_P(TREE_TYPE(gimple_assign_rhs1(part))))
    return NULL_TREE;
  gimple_cond_set_condition(test, own == NE_EXPR ? code : invert_tree_comparison(code, false),
                            gimple_assign_rhs1(part), gimple_assign_rhs2(part));
  tree_niter_desc found;
  bool is_known = number_of_iterations_exit(loop, single_exit(loop), &found, false);
  gimple_cond_set_condition(test, own, left, right);
  if (!is_known)
    return NULL_TREE;
  return fold_build3(COND_EXPR, uint64_type_node, found.may_be_zero, build_zero_cst(uint64_type_node),
                     fold_convert(uint64_type_node, found.niter));
}

// Whether all that the loop around this one does is to start its next strip.
static bool is_in_loop_of_strips(loop_p loop) {
  loop_p outer = loop_outer(loop);
  if (!loop_outer(outer) || outer->inner != loop || loop->next)
    return false;
  bool found = false;
  for (edge exit : get_loop_exit_edges(outer))
    if (gimple *test = gsi_stmt(gsi_last_nondebug_bb(exit->src)))
      found |= gimple_code(test) == GIMPLE_COND && LOCATION_LOCUS(gimple_location(test)) == IN_STRIP;
  return found;
}

// What `name` is the first time round the loop `outer`.
static tree at_first(tree name, void *outer) {
  gphi *merge = TREE_CODE(name) == SSA_NAME ? dyn_cast<gphi *>(SSA_NAME_DEF_STMT(name)) : nullptr;
  if (!merge || gimple_bb(merge) != loop_p(outer)->header)
    return name;
  return PHI_ARG_DEF_FROM_EDGE(merge, loop_preheader_edge(loop_p(outer)));
}

// The iterations of all strips together, if the source fixes them, or else 0.
static unsigned HOST_WIDE_INT fixed_iterations(loop_p loop, tree repeats) {
  bool tests_last = single_pred_p(loop->latch) && single_pred(loop->latch) == single_exit(loop)->src &&
                    empty_block_p(loop->latch);
  if (!tests_last || !is_in_loop_of_strips(loop))
    return 0;
  tree all = simplify_replace_tree(expand_simple_operations(repeats), NULL_TREE, NULL_TREE, at_first, loop_outer(loop));
  return tree_fits_uhwi_p(all) ? tree_to_uhwi(all) + 1 : 0;
}

// At -O2, GCC vectorises only a loop whose iterations are known to fill whole vectors.
static void count_by(loop_p loop, tree own, tree most) {
  tree repeats = fold_build2(MIN_EXPR, uint64_type_node, own, most);
  unsigned HOST_WIDE_INT all = tree_fits_uhwi_p(most) ? fixed_iterations(loop, own) : 0;
  // A strip that is just full is followed by an empty one.
  if (all && all - 1 < tree_to_uhwi(most))
    repeats = build_int_cstu(uint64_type_node, all - 1);
  else if (all && all % 2 == 0) {
    tree one = build_one_cst(uint64_type_node);
    tree count = fold_build2(PLUS_EXPR, uint64_type_node, repeats, one);
    gimple_seq code = nullptr;
    count = force_gimple_operand(unshare_expr(count), &code, true, NULL_TREE);
    tree whole = make_ssa_name(uint64_type_node);
    tree mask = build_int_cst(uint64_type_node, -least_bit_hwi(all | (tree_to_uhwi(most) + 1)));
    gimple_seq_add_stmt(&code, gimple_build_assign(whole, BIT_AND_EXPR, count, mask));
    gsi_insert_seq_on_edge_immediate(loop_preheader_edge(loop), code);
    set_nonzero_bits(whole, wi::to_wide(mask));
    repeats = fold_build2(MINUS_EXPR, uint64_type_node, whole, one);
  }
  create_canonical_iv(loop, single_exit(loop), unshare_expr(repeats));
}

static void count_strip(loop_p loop) {
  edge exit = single_exit(loop);
  gcond *test = exit ? safe_dyn_cast<gcond *>(gsi_stmt(gsi_last_nondebug_bb(exit->src))) : nullptr;
  gassign *both = test && integer_zerop(gimple_cond_rhs(test)) ? definition(gimple_cond_lhs(test)) : nullptr;
  if (!both || (gimple_cond_code(test) != NE_EXPR && gimple_cond_code(test) != EQ_EXPR))
    return;
  bool leaves_if_set = (gimple_cond_code(test) == NE_EXPR) == bool(exit->flags & EDGE_TRUE_VALUE);
  if (gimple_assign_rhs_code(both) != (leaves_if_set ? BIT_IOR_EXPR : BIT_AND_EXPR))
    return;
  tree first = repeats_by(loop, test, gimple_assign_rhs1(both));
  tree second = repeats_by(loop, test, gimple_assign_rhs2(both));
  if (first && second)
    tree_fits_uhwi_p(first) ? count_by(loop, second, first) : count_by(loop, first, second);
}

// GCC vectorises only a loop whose iterations it can count, which it cannot under two conditions.
// Without vectors it would fuse other products than in the plain build.
void keep_strips_countable() {
  bool has_strips = false;
  each_statement([&](gimple *it) { has_strips |= is_strip_store(it); });
  if (!has_strips)
    return;
  loop_optimizer_init(LOOPS_NORMAL | LOOPS_HAVE_RECORDED_EXITS);
  scev_initialize();
  for (loop_p loop : loops_list(cfun, LI_ONLY_INNERMOST))
    if (writes_strip(loop))
      count_strip(loop);
  free_numbers_of_iterations_estimates(cfun);
  scev_finalize();
  loop_optimizer_finalize();
}

extern "C" {

// Leaves the block that `back` leads to outside the loop, and gives the edge from there into it.
edge shim_wrap_loop(edge back) {
  basic_block outer = back->dest;
  edge entry = split_block_after_labels(outer);
  // The loop keeps what pragmas have said of it.
  if (outer->loop_father->header == outer)
    outer->loop_father->header = entry->dest;
  redirect_edge_and_branch(back, entry->dest);
  return entry;
}

// Ends the arm of a branch that starts the next strip.
void shim_resume(basic_block from, basic_block to) {
  gimple_set_location(gsi_stmt(gsi_last_bb(single_pred(from))), IN_STRIP);
  redirect_edge_succ(single_succ_edge(from), to);
}

// Lets a loop's test take `stay` only while `count` is below `most`. Gives whether it would have.
tree shim_stay_below(edge stay, gimple *statement, tree count, tree most) {
  gcond *test = as_a<gcond *>(statement);
  gimple_stmt_iterator at = gsi_for_stmt(test);
  auto add = [&](tree_code code, tree left, tree right) {
    tree result = create_tmp_reg(boolean_type_node);
    gsi_insert_before(&at, gimple_build_assign(result, code, left, right), GSI_SAME_STMT);
    return result;
  };
  bool stays_if_true = stay->flags & EDGE_TRUE_VALUE;
  tree own = add(gimple_cond_code(test), gimple_cond_lhs(test), gimple_cond_rhs(test));
  if (!stays_if_true)
    own = add(BIT_NOT_EXPR, own, NULL_TREE);
  tree both = add(BIT_AND_EXPR, own, add(LT_EXPR, count, most));
  gimple_cond_set_condition(test, stays_if_true ? NE_EXPR : EQ_EXPR, both, boolean_false_node);
  return own;
}
}
