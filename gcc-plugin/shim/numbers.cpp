// Floating-point values: which a statement has, their bits, and keeping products fusable.

#include "shim.h"

#include "gimplify.h"
#include "ssa.h"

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

// Gives `user` its own copy of the product that its first operand is, perhaps negated.
static bool copy_product(gassign *user, gimple_stmt_iterator at) {
  gassign *source = definition(gimple_assign_rhs1(user));
  tree_code code = source ? gimple_assign_rhs_code(source) : ERROR_MARK;
  if (code != MULT_EXPR && code != NEGATE_EXPR)
    return false;
  gassign *copy = as_a<gassign *>(gimple_copy(source));
  gimple_assign_set_lhs(copy, make_ssa_name(TREE_TYPE(gimple_assign_lhs(source))));
  gsi_insert_before(&at, copy, GSI_NEW_STMT);
  gimple_assign_set_rhs1(user, gimple_assign_lhs(copy));
  update_stmt(user);
  return code == MULT_EXPR || copy_product(copy, at);
}

// GCC fuses a product only if all its uses are sums, so our use must be of another product.
void keep_products_fusable() {
  basic_block block;
  FOR_EACH_BB_FN(block, cfun) {
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gasm *mark = dyn_cast<gasm *>(gsi_stmt(at));
      if (!mark || strcmp(gimple_asm_string(mark), MARK) != 0 || gimple_asm_ninputs(mark) != 1)
        continue;
      gassign *bits = definition(TREE_VALUE(gimple_asm_input_op(mark, 0)));
      if (bits && gimple_assign_rhs_code(bits) == VIEW_CONVERT_EXPR) {
        // A view is one operand, so go through a plain copy of what it looks at.
        tree &viewed = TREE_OPERAND(gimple_assign_rhs1(bits), 0);
        if (TREE_CODE(viewed) != SSA_NAME)
          continue;
        gassign *copy = gimple_build_assign(make_ssa_name(TREE_TYPE(viewed)), viewed);
        gimple_stmt_iterator before = gsi_for_stmt(bits);
        gsi_insert_before(&before, copy, GSI_NEW_STMT);
        viewed = gimple_assign_lhs(copy);
        update_stmt(bits);
        copy_product(copy, before);
      }
    }
  }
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
    tree source = computes(it) ? NULL_TREE : gimple_assign_rhs1(it);
    found.is_new = !source || (TREE_CODE(source) == SSA_NAME ? computes(SSA_NAME_DEF_STMT(source))
                                                             : VAR_P(source) && DECL_ARTIFICIAL(source));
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
  auto operand = [](const char *constraint, tree value) {
    return build_tree_list(build_tree_list(NULL_TREE, build_string(strlen(constraint) + 1, constraint)), value);
  };
  vec_safe_push(inputs, operand("0", bits));
  vec_safe_push(outputs, operand("=r", marked));
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, gimple_build_asm_vec(MARK, inputs, outputs, nullptr, nullptr), GSI_NEW_STMT);
  return marked;
}
}
