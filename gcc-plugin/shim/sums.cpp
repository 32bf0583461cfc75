// Keeps a loop vectorisable though its strip takes each step of a running sum.
//
// GCC gives up on a sum whose steps are used, and then fuses products that it would have left apart.
// In a vectorised loop it still adds one element at a time. So the strip gets zeros while the
// vectoriser looks, and then a store is put back after each addition.

#include "shim.h"

#include "gimple-fold.h"
#include "gimplify-me.h"
#include "gimplify.h"
#include "internal-fn.h"
#include "ssa.h"
#include "tree-into-ssa.h"
#include "tree-pass.h"
#include "tree-scalar-evolution.h"
#include "tree-ssa-loop-manip.h"
#include "tree-ssa-loop.h"

// The texts of the empty `asm`s that a sum passes through before and after its loop.
static const char START[] = "\t ", END[] = "\t\t ";
// The inputs of the first.
enum { SUM, PLACE, OFFSET, STEP };

static bool is_addition(gimple *it) {
  return is_gimple_assign(it) &&
         (gimple_assign_rhs_code(it) == PLUS_EXPR || gimple_assign_rhs_code(it) == MINUS_EXPR);
}

// Other processors may add up a whole vector in one instruction.
static bool matters_for(tree type) {
#ifdef TARGET_AVX
  return SCALAR_FLOAT_TYPE_P(type) && direct_internal_fn_supported_p(IFN_FMA, type, OPTIMIZE_FOR_BOTH);
#else
  return false;
#endif
}

static gimple *only_user(tree value) {
  use_operand_p use;
  gimple *user;
  return single_imm_use(value, &use, &user) ? user : nullptr;
}

// The store to a strip that `user` is, or that it converts a `float` for.
static gassign *strip_store(gimple *user) {
  while (user && gimple_assign_cast_p(user) && INTEGRAL_TYPE_P(TREE_TYPE(gimple_assign_lhs(user))))
    user = only_user(gimple_assign_lhs(user));
  return user && is_strip_store(user) ? as_a<gassign *>(user) : nullptr;
}

// The store of `sum`, if all else that is done with it is to go on adding, and to leave the loop.
static gassign *hideable_store(tree sum, loop_p loop) {
  gassign *store = nullptr;
  unsigned inside = 0, outside = 0;
  use_operand_p use;
  imm_use_iterator uses;
  FOR_EACH_IMM_USE_FAST(use, uses, sum) {
    gimple *user = USE_STMT(use);
    if (is_gimple_debug(user))
      continue;
    ++(flow_bb_inside_loop_p(loop, gimple_bb(user)) ? inside : outside);
    store = store ? store : strip_store(user);
  }
  return inside == 2 && outside > 0 && store && gimple_bb(store) == loop->header ? store : nullptr;
}

static void drop(gassign *store) {
  tree value = gimple_assign_rhs1(store);
  gimple_assign_set_rhs1(store, build_zero_cst(TREE_TYPE(value)));
  update_stmt(store);
  while (gassign *conversion = has_zero_uses(value) ? definition(value) : nullptr) {
    value = gimple_assign_rhs1(conversion);
    value = TREE_CODE(value) == VIEW_CONVERT_EXPR ? TREE_OPERAND(value, 0) : value;
    gimple_stmt_iterator at = gsi_for_stmt(conversion);
    gsi_remove(&at, true);
    release_defs(conversion);
  }
}

static gasm *fence(const char *text, tree result, std::initializer_list<tree> inputs) {
  gasm *made = empty_asm(text, result, inputs);
  gimple_asm_set_volatile(made, true);
  return SSA_NAME_DEF_STMT(result) = made, made;
}

static void hide(gphi *running, loop_p loop) {
  tree sum = PHI_ARG_DEF_FROM_EDGE(running, loop_latch_edge(loop)), type = TREE_TYPE(sum);
  gassign *addition = matters_for(type) ? definition(sum) : nullptr;
  if (!addition || !is_addition(addition) || only_user(PHI_RESULT(running)) != addition)
    return;
  gassign *store = hideable_store(sum, loop);
  tree target = store ? gimple_assign_lhs(store) : NULL_TREE;
  affine_iv place;
  if (!target || TREE_CODE(target) != MEM_REF || !simple_iv(loop, loop, TREE_OPERAND(target, 0), &place, false))
    return;
  drop(store);

  gimple_seq before = nullptr;
  use_operand_p first = PHI_ARG_DEF_PTR_FROM_EDGE(running, loop_preheader_edge(loop));
  tree start = force_gimple_operand(fold_convert(ptr_type_node, unshare_expr(place.base)), &before, true, NULL_TREE);
  tree entering = make_ssa_name(type);
  gimple_seq_add_stmt(&before, fence(START, entering, {USE_FROM_PTR(first), start, TREE_OPERAND(target, 1),
                                                       fold_convert(sizetype, place.step)}));
  SET_USE(first, entering);
  gsi_insert_seq_on_edge_immediate(loop_preheader_edge(loop), before);

  basic_block after = split_loop_exit_edge(single_exit(loop));
  for (gphi_iterator at = gsi_start_phis(after); !gsi_end_p(at); gsi_next(&at))
    if (PHI_ARG_DEF(at.phi(), 0) == sum) {
      tree left = PHI_RESULT(at.phi()), leaving = make_ssa_name(type);
      gimple_phi_set_result(at.phi(), leaving);
      gimple_stmt_iterator top = gsi_after_labels(after);
      gsi_insert_before(&top, fence(END, left, {leaving}), GSI_SAME_STMT);
    }
}

static bool is_loaded(tree value) { return definition(value) && gimple_assign_load_p(definition(value)); }

// The one floating-point variable that each iteration works out for the next. Several may become the lanes of one vector.
static gphi *only_running(loop_p loop) {
  auto_vec<gphi *> found;
  for (gphi_iterator at = gsi_start_phis(loop->header); !gsi_end_p(at); gsi_next(&at))
    if (FLOAT_TYPE_P(TREE_TYPE(PHI_RESULT(at.phi()))) && !is_loaded(PHI_ARG_DEF_FROM_EDGE(at.phi(), loop_latch_edge(loop))))
      found.safe_push(at.phi());
  return found.length() == 1 ? found[0] : nullptr;
}

void hide_running_sums() {
  if (!flag_tree_loop_vectorize || flag_associative_math || flag_fp_contract_mode != FP_CONTRACT_FAST)
    return;
  // Under `omp simd`, the lanes may be added up apart.
  for (loop_p loop : loops_list(cfun, LI_ONLY_INNERMOST))
    if (loop->num_nodes == 2 && single_exit(loop) && single_exit(loop)->src == loop->header && !loop->safelen)
      if (gphi *running = only_running(loop))
        hide(running, loop);
}

static tree input(gasm *fence, unsigned index) { return TREE_VALUE(gimple_asm_input_op(fence, index)); }

// Stores what `addition` gives at `place`, and gives the next place. It ends the block, so it follows the zeros.
static tree store_step(gimple *addition, tree place, gasm *start) {
  gimple_seq code = nullptr;
  tree value = gimple_assign_lhs(addition);
  if (TYPE_MODE(TREE_TYPE(value)) == SFmode)
    value = gimple_convert(&code, uint64_type_node, gimple_build(&code, VIEW_CONVERT_EXPR, uint32_type_node, value));
  tree target = build2(MEM_REF, build_aligned_type(TREE_TYPE(value), 8), place, input(start, OFFSET));
  TREE_THIS_NOTRAP(target) = true;
  gimple_seq_add_stmt(&code, gimple_build_assign(target, value));
  gimple_set_location(gimple_seq_last_stmt(code), IN_STRIP);
  tree next = make_ssa_name(ptr_type_node);
  gimple_seq_add_stmt(&code, gimple_build_assign(next, POINTER_PLUS_EXPR, place, input(start, STEP)));
  gimple_stmt_iterator last = gsi_last_bb(gimple_bb(addition));
  if (stmt_ends_bb_p(gsi_stmt(last)))
    gsi_insert_seq_before(&last, code, GSI_SAME_STMT);
  else
    gsi_insert_seq_after(&last, code, GSI_SAME_STMT);
  return next;
}

// The names of a sum in all copies of its loop, each with the one that it was reached from.
static auto_vec<std::pair<tree, tree>> steps_from(gasm *start) {
  auto_vec<std::pair<tree, tree>> steps;
  hash_set<tree> seen;
  steps.safe_push({TREE_VALUE(gimple_asm_output_op(start, 0)), NULL_TREE});
  for (unsigned next = 0; next < steps.length(); next++) {
    tree sum = steps[next].first;
    use_operand_p use;
    imm_use_iterator uses;
    FOR_EACH_IMM_USE_FAST(use, uses, sum) {
      gimple *user = USE_STMT(use);
      if (is_gimple_debug(user) || is_asm(user, END))
        continue;
      gcc_assert(is_a<gphi *>(user) || is_addition(user) || gimple_assign_ssa_name_copy_p(user));
      tree result = is_a<gphi *>(user) ? PHI_RESULT(user) : gimple_assign_lhs(user);
      if (!seen.add(result))
        steps.safe_push({result, sum});
    }
  }
  return steps;
}

// Beside each name of the sum goes one for the place of its next step.
static void put_back(gasm *start) {
  hash_map<tree, tree> places;
  auto_vec<std::pair<gphi *, gphi *>> merges;
  for (std::pair<tree, tree> step : steps_from(start)) {
    gimple *source = SSA_NAME_DEF_STMT(step.first);
    tree place = step.second ? *places.get(step.second) : input(start, PLACE);
    if (gphi *merge = dyn_cast<gphi *>(source)) {
      place = make_ssa_name(ptr_type_node);
      merges.safe_push({merge, create_phi_node(place, gimple_bb(merge))});
    } else if (is_addition(source))
      place = store_step(source, place, start);
    places.put(step.first, place);
  }
  for (std::pair<gphi *, gphi *> merge : merges)
    for (edge from : gimple_bb(merge.first)->preds)
      add_phi_arg(merge.second, *places.get(PHI_ARG_DEF_FROM_EDGE(merge.first, from)), from, UNKNOWN_LOCATION);
}

void show_running_sums() {
  auto_vec<gasm *> fences;
  each_statement([&](gimple *it) {
    if (is_asm(it, START) || is_asm(it, END))
      fences.safe_push(as_a<gasm *>(it));
  });
  if (fences.is_empty())
    return;
  for (gasm *fence : fences)
    if (is_asm(fence, START))
      put_back(fence);
  for (gasm *fence : fences) {
    gimple_stmt_iterator at = gsi_for_stmt(fence);
    gsi_replace(&at, gimple_build_assign(TREE_VALUE(gimple_asm_output_op(fence, 0)), input(fence, SUM)), false);
  }
  mark_virtual_operands_for_renaming(cfun);
  rewrite_into_loop_closed_ssa(nullptr, TODO_update_ssa_only_virtuals);
  scev_reset();
}
