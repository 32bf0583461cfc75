// Adds code and symbols. Every value is a 64-bit word.

#include "shim.h"

#include "alias.h"
#include "gimple-predict.h"
#include "gimplify.h"
#include "output.h"
#include "stor-layout.h"
#include "tree-inline.h"
#include "varasm.h"

#define WORD uint64_type_node

// One for each kind of memory. Each has its own alias set, so the program's data stays in registers.
static tree pointer_types[3];

static void append(basic_block block, gimple *statement) {
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, statement, GSI_NEW_STMT);
}

static tree computed(basic_block block, tree type, tree value) {
  tree result = create_tmp_reg(type);
  append(block, gimple_build_assign(result, NOP_EXPR, unshare_expr(value)));
  return result;
}

struct Access {
  tree address;
  size_t offset;
  enum { TOKENS, CURSOR, BOUNDS } memory;
  bool is_volatile, is_in_strip;
};

static tree memory(basic_block block, Access access, tree type) {
  tree &pointer = pointer_types[access.memory];
  if (!pointer) {
    tree own = build_distinct_type_copy(WORD);
    TYPE_ALIAS_SET(own) = new_alias_set();
    pointer = build_pointer_type(own);
  }
  tree place = build2(MEM_REF, access.memory == Access::TOKENS ? build_aligned_type(type, 8) : type,
                      computed(block, ptr_type_node, access.address),
                      build_int_cst(pointer, access.offset));
  TREE_THIS_VOLATILE(place) = TREE_SIDE_EFFECTS(place) = access.is_volatile;
  TREE_THIS_NOTRAP(place) = true;
  return place;
}

static tree declared(const char *name, tree type) {
  tree decl = build_decl(UNKNOWN_LOCATION, VAR_DECL, get_identifier(name), type);
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  TREE_STATIC(decl) = TREE_USED(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = true;
  return decl;
}

static tree defined(tree decl) {
  varpool_node::add(decl);
  varpool_node::get(decl)->analyze();
  return decl;
}

extern "C" {

void shim_enter(tree function) { push_cfun(DECL_STRUCT_FUNCTION(function)); }

void shim_leave() {
  free_dominance_info(CDI_DOMINATORS);
  free_dominance_info(CDI_POST_DOMINATORS);
  loops_state_set(LOOPS_NEED_FIXUP);
  cgraph_edge::rebuild_edges();
  pop_cfun();
}

edge shim_split_before(gimple *statement) {
  gimple_stmt_iterator at = gsi_for_stmt(statement);
  gsi_prev(&at);
  return split_block(gimple_bb(statement), gsi_end_p(at) ? nullptr : gsi_stmt(at));
}

// Null if the call never returns.
edge shim_split_after(gimple *call) {
  basic_block block = gimple_bb(call);
  return stmt_ends_bb_p(call) ? find_fallthru_edge(block->succs) : split_block(block, call);
}

edge shim_split_start(basic_block block) { return split_block_after_labels(block); }

basic_block shim_split_edge(edge it) { return split_edge(it); }

void shim_remove(gimple *statement) {
  gimple_stmt_iterator at = gsi_for_stmt(statement);
  gsi_remove(&at, true);
}

tree shim_constant(uint64_t value) { return build_int_cstu(WORD, value); }

tree shim_variable() {
  tree variable = create_tmp_reg(WORD, "provscope");
  suppress_warning(variable);
  return variable;
}

tree shim_stack_slot() {
  tree slot = create_tmp_var(build_qualified_type(WORD, TYPE_QUAL_VOLATILE), "provscope");
  TREE_THIS_VOLATILE(slot) = TREE_SIDE_EFFECTS(slot) = true;
  return slot;
}

tree shim_word(basic_block block, tree value) { return computed(block, WORD, value); }

tree shim_address(basic_block block, tree symbol) {
  TREE_ADDRESSABLE(symbol) = true;
  return computed(block, WORD, build_fold_addr_expr(symbol));
}

void shim_assign(basic_block block, tree target, tree value) {
  append(block, gimple_build_assign(target, value));
}

tree shim_sum(basic_block block, tree left, tree right, bool subtracts) {
  tree result = shim_variable();
  append(block, gimple_build_assign(result, subtracts ? MINUS_EXPR : PLUS_EXPR, left, right));
  return result;
}

tree shim_shift(basic_block block, tree value, unsigned left) {
  tree result = shim_variable();
  append(block, gimple_build_assign(result, LSHIFT_EXPR, value, shim_constant(left)));
  return result;
}

tree shim_load(basic_block block, Access access) {
  // Newer GCCs take what a volatile load gives for a pointer to anything, and then forget each `restrict`.
  if (access.is_volatile) {
    tree unknown = shim_variable();
    gasm *hiding = empty_asm("", unknown, {computed(block, WORD, access.address)});
    gimple_asm_set_volatile(hiding, true);
    append(block, hiding);
    access.address = unknown, access.is_volatile = false;
  }
  tree result = shim_variable();
  shim_assign(block, result, memory(block, access, WORD));
  return result;
}

void shim_store(basic_block block, Access access, tree value, size_t bytes) {
  bool is_real = SCALAR_FLOAT_TYPE_P(TREE_TYPE(value));
  tree type = is_real ? TREE_TYPE(value) : build_nonstandard_integer_type(8 * bytes, true);
  tree place = memory(block, access, type);
  shim_assign(block, place, computed(block, type, value));
  if (access.is_in_strip)
    gimple_set_location(gsi_stmt(gsi_last_bb(block)), IN_STRIP);
}

tree shim_call(basic_block block, tree callee, const tree *arguments, size_t count) {
  auto_vec<tree> list;
  for (size_t at = 0; at < count; at++)
    list.safe_push(arguments[at]);
  gcall *call = gimple_build_call_vec(callee, list);
  gimple_call_set_lhs(call, shim_variable());
  append(block, call);
  return gimple_call_lhs(call);
}

// What a call gave. `block` must follow it, and passes the value on to where the call put it.
tree shim_result(basic_block block, gimple *call) {
  tree target = gimple_call_lhs(call);
  tree result = create_tmp_reg(gimple_call_return_type(as_a<gcall *>(call)));
  gimple_call_set_lhs(call, result);
  if (target)
    shim_assign(block, target, result);
  return computed(block, WORD, result);
}

struct Arms {
  basic_block yes, no, join;
};

// Ends `block` with a test whether `left` equals `right`, or else whether it is at least that.
Arms shim_branch(basic_block block, tree left, tree right, bool equals) {
  basic_block join = split_edge(single_succ_edge(block));
  basic_block no = split_edge(single_succ_edge(block));
  basic_block yes = create_empty_bb(join);
  add_bb_to_loop(yes, block->loop_father);
  single_succ_edge(block)->flags = EDGE_FALSE_VALUE;
  make_edge(block, yes, EDGE_TRUE_VALUE);
  make_single_succ_edge(yes, join, EDGE_FALLTHRU);
  append(block, gimple_build_cond(equals ? EQ_EXPR : GE_EXPR, left, right, NULL_TREE, NULL_TREE));
  return {yes, no, join};
}

void shim_expect_rarely(basic_block block) {
  append(block, gimple_build_predict(PRED_COLD_LABEL, NOT_TAKEN));
}

void shim_add_attribute(tree function, const char *name) {
  DECL_ATTRIBUTES(function) = tree_cons(get_identifier(name), NULL_TREE, DECL_ATTRIBUTES(function));
}

// A weak function that takes and gives words.
tree shim_declare(const char *name, size_t count) {
  tree words[] = {WORD, WORD, WORD, WORD};
  tree decl = build_fn_decl(name, build_function_type_array(WORD, count, words));
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  DECL_WEAK(decl) = true;
  return decl;
}

// A static function that returns `*result`. `count` variables follow that one, for its parameters.
tree shim_define(const char *name, size_t count, tree *result, bool is_constructor) {
  tree decl = shim_declare(name, count);
  DECL_WEAK(decl) = DECL_EXTERNAL(decl) = TREE_PUBLIC(decl) = false;
  TREE_STATIC(decl) = TREE_USED(decl) = DECL_UNINLINABLE(decl) = DECL_IGNORED_P(decl) = true;
  DECL_NO_INSTRUMENT_FUNCTION_ENTRY_EXIT(decl) = true;
  DECL_RESULT(decl) = build_decl(UNKNOWN_LOCATION, RESULT_DECL, NULL_TREE, WORD);
  DECL_CONTEXT(DECL_RESULT(decl)) = decl;
  for (size_t at = count; at > 0; at--) {
    tree parameter = result[at] = build_decl(UNKNOWN_LOCATION, PARM_DECL, NULL_TREE, WORD);
    DECL_ARG_TYPE(parameter) = WORD;
    DECL_CONTEXT(parameter) = decl;
    TREE_USED(parameter) = true;
    DECL_CHAIN(parameter) = DECL_ARGUMENTS(decl);
    DECL_ARGUMENTS(decl) = parameter;
  }
  push_cfun(nullptr);
  basic_block block = init_lowered_empty_function(decl, false, profile_count::uninitialized());
  append(block, gimple_build_return(*result = shim_variable()));
  pop_cfun();
  if ((DECL_STATIC_CONSTRUCTOR(decl) = is_constructor))
    decl_init_priority_insert(decl, 1);
  cgraph_node::add_new_function(decl, true);
  return decl;
}

// With a section, the bytes are kept there, unpadded, whether they are used or not.
tree shim_add_bytes(const char *name, const char *bytes, size_t len, const char *section) {
  tree decl = declared(name, build_array_type_nelts(unsigned_char_type_node, len));
  DECL_INITIAL(decl) = build_string(len, bytes);
  TREE_TYPE(DECL_INITIAL(decl)) = TREE_TYPE(decl);
  TREE_READONLY(decl) = TREE_ADDRESSABLE(decl) = DECL_USER_ALIGN(decl) = true;
  SET_DECL_ALIGN(decl, section ? 8 : 64);
  if ((DECL_PRESERVE_P(decl) = section != nullptr))
    set_decl_section_name(decl, section);
  return defined(decl);
}

// Thread-local words, of which an executable or library has one copy. With `initial`, it is one
// word that holds that symbol's address.
tree shim_add_thread_local(const char *name, size_t words, tree initial) {
  tree decl = declared(name, initial ? WORD : build_array_type_nelts(WORD, words));
  if (initial)
    DECL_INITIAL(decl) = fold_convert(WORD, build_fold_addr_expr(initial));
  TREE_PUBLIC(decl) = DECL_COMDAT(decl) = DECL_VISIBILITY_SPECIFIED(decl) = true;
  DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
  varpool_node::get_create(decl)->set_comdat_group(DECL_NAME(decl));
  set_decl_tls_model(decl, decl_default_tls_model(decl));
  return defined(decl);
}

// Lets no call to it be dropped, merged or moved.
void shim_forget_purity(tree function) {
  auto forget = [](cgraph_node *node, void *) {
    tree decl = node->decl;
    TREE_READONLY(decl) = DECL_PURE_P(decl) = DECL_LOOPING_CONST_OR_PURE_P(decl) = false;
    return false;
  };
  cgraph_node::get_create(function)->call_for_symbol_and_aliases(forget, nullptr, true);
}

// A static copy, or null.
tree shim_copy(tree function) {
  if (!tree_versionable_function_p(function) || DECL_UNINLINABLE(function))
    return NULL_TREE;
  cgraph_node *copy = cgraph_node::get(function)->create_version_clone_with_body(
      vNULL, nullptr, nullptr, nullptr, nullptr, "direct");
  return copy ? copy->decl : NULL_TREE;
}

void shim_redirect(gimple *call, tree callee) { gimple_call_set_fndecl(call, callee); }

// Gives this file its own copy of an inline function. False if it shares a group with another.
bool shim_make_static(tree function) {
  cgraph_node *node = cgraph_node::get(function);
  for (symtab_node *it = node->same_comdat_group; it && it != node; it = it->same_comdat_group)
    if (it->ultimate_alias_target() != node)
      return false;
  node->dissolve_same_comdat_group_list();
  auto localise = [](cgraph_node *node, void *) {
    node->set_comdat_group(NULL_TREE);
    node->make_decl_local();
    return false;
  };
  return !node->call_for_symbol_and_aliases(localise, nullptr, true);
}
}
