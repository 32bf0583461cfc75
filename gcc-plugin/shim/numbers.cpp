// Floating-point values: which a statement has, their bits, and keeping products fusable.

#include "shim.h"

#include "gimplify.h"
#include "ssa.h"
#include "tree-ssa-dce.h"

// The text of the empty `asm` that marks the bits which we take.
static const char MARK[] = " \t \t";

struct Number {
  tree value;
  unsigned parts;
  bool is_single, is_compared, is_local, is_new, is_result;
};

static bool computes(gimple *statement) { return !gimple_assign_single_p(statement); }

static Number number(tree value) {
  tree type = value && is_gimple_val(value) ? TREE_TYPE(value) : void_type_node;
  bool is_complex = TREE_CODE(type) == COMPLEX_TYPE;
  tree part = is_complex ? TREE_TYPE(type) : type;
  bool is_float = TREE_CODE(part) == REAL_TYPE && (TYPE_MODE(part) == SFmode || TYPE_MODE(part) == DFmode);
  return {value, is_float ? 1u + is_complex : 0, is_float && TYPE_MODE(part) == SFmode};
}

static tree append(basic_block block, tree type, tree_code code, tree value) {
  tree result = create_tmp_reg(type);
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, gimple_build_assign(result, build1(code, type, unshare_expr(value))), GSI_NEW_STMT);
  return result;
}

// The stores to strips, and the arithmetic whose result only they and the marks need.
static auto_vec<gassign *> computed_for_marks(hash_set<gimple *> &ours) {
  auto_vec<gassign *> found;
  auto_vec<gimple *> work;
  each_statement([&](gimple *it) {
    if (is_asm(it, MARK) || is_strip_store(it))
      work.safe_push(it), ours.add(it);
    if (is_strip_store(it))
      found.safe_push(as_a<gassign *>(it));
  });
  while (!work.is_empty()) {
    tree used;
    ssa_op_iter operands;
    FOR_EACH_SSA_TREE_OPERAND(used, work.pop(), operands, SSA_OP_USE) {
      gassign *source = definition(used);
      bool is_ours = source && !ours.contains(source);
      use_operand_p use;
      imm_use_iterator uses;
      FOR_EACH_IMM_USE_FAST(use, uses, used)
        is_ours &= is_gimple_debug(USE_STMT(use)) || ours.contains(USE_STMT(use));
      if (is_ours)
        found.safe_push(source), work.safe_push(source), ours.add(source);
    }
  }
  return found;
}

// Whether it is a product, or a lane, a negation or a copy of one.
static bool is_product(tree value) {
  gassign *source = definition(value);
  tree_code code = source ? gimple_assign_rhs_code(source) : ERROR_MARK;
  if (code == BIT_FIELD_REF)
    return is_product(TREE_OPERAND(gimple_assign_rhs1(source), 0));
  if (code == NEGATE_EXPR || code == SSA_NAME)
    return is_product(gimple_assign_rhs1(source));
  return code == MULT_EXPR && FLOAT_TYPE_P(TREE_TYPE(value));
}

// Gives `user` a product of its own for each that it shares.
static void copy_products(gassign *user, hash_set<gimple *> &ours, bitmap old) {
  use_operand_p use;
  ssa_op_iter operands;
  FOR_EACH_SSA_USE_OPERAND(use, user, operands, SSA_OP_USE) {
    tree shared = USE_FROM_PTR(use);
    if (!is_product(shared) || ours.contains(definition(shared)))
      continue;
    gassign *copy = as_a<gassign *>(gimple_copy(definition(shared)));
    gimple_assign_set_lhs(copy, make_ssa_name(TREE_TYPE(shared)));
    gimple_stmt_iterator at = gsi_for_stmt(user);
    gsi_insert_before(&at, copy, GSI_SAME_STMT);
    bitmap_set_bit(old, SSA_NAME_VERSION(shared));
    SET_USE(use, gimple_assign_lhs(copy));
    if (gimple_assign_rhs_code(copy) != MULT_EXPR)
      copy_products(copy, ours, old);
  }
}

// GCC fuses a product only if all its uses are sums, so our uses must be of another product.
void keep_products_fusable() {
  auto_bitmap old;
  hash_set<gimple *> ours;
  for (gassign *user : computed_for_marks(ours))
    copy_products(user, ours, old);
  simple_dce_from_worklist(old);
}

extern "C" {

// One of the two that a statement may compare, or with 0 the one that it sets or returns.
Number shim_number(gimple *it, unsigned index) {
  bool is_test = gimple_code(it) == GIMPLE_COND;
  if (is_test || (is_gimple_assign(it) && TREE_CODE_CLASS(gimple_assign_rhs_code(it)) == tcc_comparison)) {
    Number found = number(gimple_op(it, index + !is_test));
    found.is_compared = true;
    return found;
  }
  if (greturn *exit = dyn_cast<greturn *>(it))
    return number(index ? NULL_TREE : gimple_return_retval(exit));
  tree target = index || gimple_clobber_p(it) ? NULL_TREE : gimple_get_lhs(it);
  bool is_result = target && is_gimple_reg(target);
  Number found = number(is_result ? target : target && is_gimple_assign(it) ? gimple_assign_rhs1(it) : NULL_TREE);
  if (found.parts) {
    found.is_result = is_result;
    found.is_local = is_result || (DECL_P(target) && !is_global_var(target));
    // A kernel's locals are not seen, so what comes from one may be new.
    tree source = computes(it) ? NULL_TREE : gimple_assign_rhs1(it);
    found.is_new = !source || (TREE_CODE(source) == SSA_NAME ? computes(SSA_NAME_DEF_STMT(source))
                                                             : VAR_P(source) && is_gimple_reg(source));
  }
  return found;
}

// An integer with the bits of one part. For a strip it has no mark, and a double stays one, so that
// the loop is vectorised as widely as without it.
tree shim_bits(basic_block block, tree value, unsigned part, bool is_for_strip) {
  if (TREE_CODE(TREE_TYPE(value)) == COMPLEX_TYPE)
    value = append(block, TREE_TYPE(TREE_TYPE(value)), part ? IMAGPART_EXPR : REALPART_EXPR, value);
  tree type = TYPE_MODE(TREE_TYPE(value)) == SFmode ? uint32_type_node : uint64_type_node;
  if (is_for_strip && type == uint64_type_node)
    type = double_type_node;
  tree bits = append(block, type, VIEW_CONVERT_EXPR, value);
  if (is_for_strip)
    return bits;
  tree marked = create_tmp_reg(type);
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, empty_asm(MARK, marked, {bits}), GSI_NEW_STMT);
  return marked;
}
}
