// Facts about functions, blocks and statements.

#include "shim.h"

#include "calls.h"

typedef void Each(void *, void *);

struct Place {
  const char *file;
  int line, column;
};

static Place place(location_t location) {
  expanded_location at = expand_location(location);
  return {at.file, LOCATION_LOCUS(location) > BUILTINS_LOCATION ? at.line : 0, at.column};
}

static const char *name(tree decl) {
  return decl && DECL_P(decl) && DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
}

static bool has(tree decl, const char *attribute) {
  return lookup_attribute(attribute, DECL_ATTRIBUTES(decl));
}

// Whether more than the direct calls in this file can reach it.
static bool escapes(cgraph_node *node, void *) {
  for (cgraph_edge *call = node->callers; call; call = call->next_caller)
    if (call->caller->thunk)
      return true;
  tree decl = node->decl;
  return node->address_taken || node->force_output || node->forced_by_abi ||
         (node->alias && !node->cpp_implicit_alias) || DECL_VIRTUAL_P(decl) ||
         DECL_STATIC_CONSTRUCTOR(decl) || DECL_STATIC_DESTRUCTOR(decl) ||
         DECL_FUNCTION_VERSIONED(decl) || has(decl, "target_clones");
}

static bool is_ifunc(cgraph_node *node, void *) { return node->ifunc_resolver; }

extern "C" {

void shim_functions(Each *each, void *data) {
  cgraph_node *node;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) each(data, node->decl);
}

void shim_includes(void (*each)(void *, const char *file, const char *includer), void *data) {
  for (size_t index = 0; index < LINEMAPS_ORDINARY_USED(line_table); index++) {
    const line_map_ordinary *map = LINEMAPS_ORDINARY_MAP_AT(line_table, index);
    if (map->reason == LC_ENTER)
      each(data, map->to_file, MAIN_FILE_P(map) ? "" : linemap_included_from_linemap(line_table, map)->to_file);
  }
}

struct FunctionFacts {
  const char *symbol, *name;
  Place place;
  tree host;
  bool is_public, is_external, is_inline, is_interposable, is_always_inlined;
  bool escapes, is_pure_builtin, is_offloaded, is_naked, is_resolver, is_coroutine, never_returns, has_body;
};

FunctionFacts shim_function_facts(tree decl) {
  cgraph_node *node = cgraph_node::get_create(decl);
  function *body = DECL_STRUCT_FUNCTION(decl);
  const char *symbol = IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl));
  return {symbol + (*symbol == '*'),
          name(decl),
          place(DECL_SOURCE_LOCATION(decl)),
          decl_function_context(decl),
          (bool)TREE_PUBLIC(decl),
          (bool)DECL_EXTERNAL(decl),
          (bool)DECL_COMDAT(decl),
          node->get_availability() <= AVAIL_INTERPOSABLE,
          has(decl, "always_inline"),
          node->call_for_symbol_and_aliases(escapes, nullptr, true),
          fndecl_built_in_p(decl) && (!fndecl_built_in_p(decl, BUILT_IN_NORMAL) ||
                                      flags_from_decl_or_type(decl) & (ECF_CONST | ECF_PURE)),
          node->offloadable || has(decl, "oacc function"),
          has(decl, "naked"),
          node->call_for_symbol_and_aliases(is_ifunc, nullptr, true),
          body && body->coroutine_component,
          (bool)TREE_THIS_VOLATILE(decl),
          node->has_gimple_body_p()};
}

void shim_blocks(Each *each, void *data) {
  basic_block block;
  each(data, ENTRY_BLOCK_PTR_FOR_FN(cfun));
  FOR_EACH_BB_FN(block, cfun) each(data, block);
}

void shim_statements(basic_block block, Each *each, void *data) {
  if (block->index == ENTRY_BLOCK)
    return;
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
    each(data, gsi_stmt(at));
}

void shim_edges(basic_block block, bool incoming, Each *each, void *data) {
  for (edge it : incoming ? block->preds : block->succs)
    each(data, it);
}

struct EdgeFacts {
  basic_block to;
  bool is_exception, is_abnormal, is_true;
};

EdgeFacts shim_edge_facts(edge it) {
  return {it->dest->index == EXIT_BLOCK ? nullptr : it->dest, bool(it->flags & EDGE_EH),
          bool(it->flags & EDGE_ABNORMAL), bool(it->flags & EDGE_TRUE_VALUE)};
}

struct StatementFacts {
  gimple *handle;
  const char *kind, *operation, *target_name, *operand_name;
  Place place;
  basic_block block;
  tree target, callee, pointer, operands[2];
  bool is_clobber, is_volatile, sets_ssa_name, sets_temporary, is_must_tail;
};

StatementFacts shim_statement_facts(gimple *it) {
  tree target = gimple_get_lhs(it);
  StatementFacts facts = {it, gimple_code_name[gimple_code(it)], "", name(target), "",
                          place(gimple_location(it)), gimple_bb(it), target};
  facts.is_clobber = gimple_clobber_p(it);
  for (unsigned at = 0; at < gimple_num_ops(it); at++)
    facts.is_volatile |= gimple_op(it, at) && TREE_THIS_VOLATILE(gimple_op(it, at));
  facts.sets_ssa_name = target && TREE_CODE(target) == SSA_NAME;
  facts.sets_temporary = facts.sets_ssa_name ||
                         (target && VAR_P(target) && DECL_ARTIFICIAL(target) && is_gimple_reg(target));
  if (gcall *call = dyn_cast<gcall *>(it)) {
    facts.callee = gimple_call_fndecl(call);
    cgraph_node *node = facts.callee ? cgraph_node::get(facts.callee) : nullptr;
    if (node && node->cpp_implicit_alias && node->analyzed)
      facts.callee = node->ultimate_alias_target()->decl;
    tree pointer = facts.callee ? NULL_TREE : gimple_call_fn(call);
    facts.pointer = pointer && TREE_CODE(pointer) == OBJ_TYPE_REF ? OBJ_TYPE_REF_EXPR(pointer) : pointer;
    facts.is_must_tail = gimple_call_must_tail_p(call);
    for (unsigned at = 0; at < 2 && at < gimple_call_num_args(call); at++)
      facts.operands[at] = gimple_call_arg(call, at);
    // The call that starts a region or a task has no place, but its first argument does.
    tree first = facts.operands[0];
    if (!facts.place.line && first && TREE_CODE(first) == ADDR_EXPR &&
        TREE_CODE(TREE_OPERAND(first, 0)) == FUNCTION_DECL)
      facts.place = place(DECL_SOURCE_LOCATION(TREE_OPERAND(first, 0)));
  } else if (gcond *test = dyn_cast<gcond *>(it)) {
    facts.operation = get_tree_code_name(gimple_cond_code(test));
    facts.operands[0] = gimple_cond_lhs(test);
    facts.operands[1] = gimple_cond_rhs(test);
  } else if (gswitch *test = dyn_cast<gswitch *>(it)) {
    facts.operands[0] = gimple_switch_index(test);
  } else if (is_gimple_assign(it)) {
    facts.operation = get_tree_code_name(gimple_assign_rhs_code(it));
    facts.operands[0] = gimple_assign_rhs1(it);
  }
  facts.operand_name = name(facts.operands[0]);
  return facts;
}

edge shim_edge_for(gimple *test, tree value) {
  if (gimple_code(test) == GIMPLE_COND)
    value = fold_build2(gimple_cond_code(test), boolean_type_node, value, gimple_cond_rhs(test));
  return TREE_CODE(value) == INTEGER_CST ? find_taken_edge(gimple_bb(test), value) : nullptr;
}

uint64_t shim_constant_value(tree constant) { return TREE_INT_CST_LOW(constant); }
}
