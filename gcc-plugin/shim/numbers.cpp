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

static gassign *definition(tree value) {
  return TREE_CODE(value) == SSA_NAME ? dyn_cast<gassign *>(SSA_NAME_DEF_STMT(value)) : nullptr;
}

// What a view, a lane of a vector, a negation or a copy is made of.
static tree &operand(gassign *it) {
  tree &first = *gimple_assign_rhs1_ptr(it);
  bool is_part = TREE_CODE(first) == VIEW_CONVERT_EXPR || TREE_CODE(first) == BIT_FIELD_REF;
  return is_part ? TREE_OPERAND(first, 0) : first;
}

// If `user` gets its operand from a product, gives it a product of its own.
static void copy_product(gassign *user, bitmap old) {
  gassign *source = definition(operand(user));
  tree_code code = source ? gimple_assign_rhs_code(source) : ERROR_MARK;
  bool passes_on = code == NEGATE_EXPR || code == BIT_FIELD_REF || code == SSA_NAME;
  if (code != MULT_EXPR && !(passes_on && definition(operand(source))))
    return;
  gassign *copy = as_a<gassign *>(gimple_copy(source));
  gimple_assign_set_lhs(copy, make_ssa_name(TREE_TYPE(operand(user))));
  gimple_stmt_iterator at = gsi_for_stmt(user);
  gsi_insert_before(&at, copy, GSI_SAME_STMT);
  bitmap_set_bit(old, SSA_NAME_VERSION(operand(user)));
  operand(user) = gimple_assign_lhs(copy);
  update_stmt(user);
  if (passes_on)
    copy_product(copy, old);
}

// GCC fuses a product only if all its uses are sums, so our use must be of another product.
void keep_products_fusable() {
  auto_bitmap old;
  basic_block block;
  FOR_EACH_BB_FN(block, cfun) {
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gasm *mark = dyn_cast<gasm *>(gsi_stmt(at));
      if (!mark || strcmp(gimple_asm_string(mark), MARK) != 0 || gimple_asm_ninputs(mark) != 1)
        continue;
      if (gassign *bits = definition(TREE_VALUE(gimple_asm_input_op(mark, 0))))
        copy_product(bits, old);
    }
  }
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

// An integer with the bits of one part.
tree shim_bits(basic_block block, tree value, unsigned part) {
  if (TREE_CODE(TREE_TYPE(value)) == COMPLEX_TYPE)
    value = append(block, TREE_TYPE(TREE_TYPE(value)), part ? IMAGPART_EXPR : REALPART_EXPR, value);
  tree type = TYPE_MODE(TREE_TYPE(value)) == SFmode ? uint32_type_node : uint64_type_node;
  tree bits = append(block, type, VIEW_CONVERT_EXPR, value), marked = create_tmp_reg(type);
  vec<tree, va_gc> *inputs = nullptr, *outputs = nullptr;
  auto constrained = [](const char *constraint, tree value) {
    return build_tree_list(build_tree_list(NULL_TREE, build_string(strlen(constraint) + 1, constraint)), value);
  };
  vec_safe_push(inputs, constrained("0", bits));
  vec_safe_push(outputs, constrained("=r", marked));
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, gimple_build_asm_vec(MARK, inputs, outputs, nullptr, nullptr), GSI_NEW_STMT);
  return marked;
}
}
