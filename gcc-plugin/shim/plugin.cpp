// Registers the plugin, and lets it edit a function whose OpenMP is not yet expanded.

#include "shim.h"

#include "context.h"
#include "diagnostic-core.h"
#include "gimple-walk.h"
#include "langhooks.h"
#include "omp-general.h"
#include "tree-pass.h"

extern "C" {
void provscope_before_openmp();
void provscope_after_openmp();
void provscope_instrument(int major, int level, bool for_size, bool finite_math);
}

void keep_products_fusable();
void keep_strips_countable();
void hide_running_sums();
void show_running_sums();

namespace {
const pass_data ours = {GIMPLE_PASS, "*provscope", OPTGROUP_NONE, TV_NONE, PROP_gimple_any};

struct Pass : gimple_opt_pass {
  void (*run)();
  explicit Pass(void (*run)()) : gimple_opt_pass(ours, g), run(run) {}
  unsigned execute(function *) override {
    run();
    return 0;
  }
};

void instrument(void *, void *) {
  provscope_instrument(GCCPLUGIN_VERSION_MAJOR, optimize, optimize_size, flag_finite_math_only);
  symtab->process_new_functions();
}

tree find_loop(gimple_stmt_iterator *at, bool *is_done, walk_stmt_info *info) {
  if (gimple_code(gsi_stmt(*at)) != GIMPLE_OMP_FOR)
    return NULL_TREE;
  *is_done = true;
  info->info = gsi_stmt(*at);
  return integer_one_node;
}

typedef void Visit(void *, gimple_stmt_iterator *, gimple *);
struct Visitor {
  Visit *visit;
  void *data;
};
} // namespace

extern "C" {

// Builds of one release share their headers, but not their dates and options.
int shim_start(plugin_name_args *plugin, plugin_gcc_version *version) {
  if (strcmp(version->basever, gcc_version.basever) != 0)
    return 1;
  register_pass_info late[] = {{new Pass(keep_strips_countable), "sink", 1, PASS_POS_INSERT_BEFORE},
                               {new Pass(hide_running_sums), "ifcvt", 1, PASS_POS_INSERT_BEFORE},
                               {new Pass(show_running_sums), "vect", 1, PASS_POS_INSERT_AFTER},
                               {new Pass(keep_products_fusable), "widening_mul", 1, PASS_POS_INSERT_BEFORE}};
  for (register_pass_info &pass : late)
    register_callback(plugin->base_name, PLUGIN_PASS_MANAGER_SETUP, nullptr, &pass);
  if (strcmp(lang_hooks.name, "GNU GIMPLE") == 0)
    return 0;
  register_pass_info passes[] = {
      {new Pass(provscope_before_openmp), "omplower", 1, PASS_POS_INSERT_BEFORE},
      {new Pass(provscope_after_openmp), "omplower", 1, PASS_POS_INSERT_AFTER}};
  for (register_pass_info &pass : passes)
    register_callback(plugin->base_name, PLUGIN_PASS_MANAGER_SETUP, nullptr, &pass);
  register_callback(plugin->base_name, PLUGIN_ALL_IPA_PASSES_START, instrument, nullptr);
  return 0;
}

void shim_fail(const char *message) { error_at(UNKNOWN_LOCATION, "%s", message); }

bool shim_is_fortran() { return lang_GNU_Fortran(); }

// Visits each statement of the current function, and then those inside it.
void shim_walk(Visit *visit, void *data) {
  Visitor visitor = {visit, data};
  walk_stmt_info info = {};
  info.info = &visitor;
  gimple_seq body = gimple_body(current_function_decl);
  auto each = [](gimple_stmt_iterator *at, bool *, walk_stmt_info *info) -> tree {
    Visitor *visitor = (Visitor *)info->info;
    visitor->visit(visitor->data, at, gsi_stmt(*at));
    return NULL_TREE;
  };
  walk_gimple_seq_mod(&body, each, nullptr, &info);
  gimple_set_body(current_function_decl, body);
}

void shim_copy_location(gimple *to, gimple *from) { gimple_set_location(to, gimple_location(from)); }

struct LoopFacts {
  bool is_shared, is_plain;
  gimple *innermost;
  tree first;
};

LoopFacts shim_loop_facts(gimple *loop) {
  tree clauses = gimple_omp_for_clauses(loop);
  tree ordered = omp_find_clause(clauses, OMP_CLAUSE_ORDERED);
  bool is_plain = !ordered || !OMP_CLAUSE_ORDERED_EXPR(ordered);
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it))
    is_plain &= OMP_CLAUSE_CODE(it) != OMP_CLAUSE_REDUCTION || !OMP_CLAUSE_REDUCTION_INSCAN(it);
  bool is_collapsed = gimple_omp_for_collapse(loop) > 1;
  walk_stmt_info info = {};
  info.info = loop;
  if (gimple_omp_for_combined_p(loop))
    walk_gimple_seq(gimple_omp_body(loop), find_loop, nullptr, &info);
  return {gimple_omp_for_kind(loop) == GF_OMP_FOR_KIND_FOR,
          is_plain && !(is_collapsed && gimple_omp_for_combined_p(loop)), (gimple *)info.info,
          is_collapsed ? integer_zero_node : gimple_omp_for_initial(loop, 0)};
}

bool shim_is_combined(gimple *parallel) { return gimple_omp_parallel_combined_p(parallel); }

// Keeps GCC from starting a region and its loop with one call.
void shim_keep_apart(gimple *parallel) { gimple_omp_parallel_set_combined_p(parallel, false); }

// Keeps GCC from dropping the test for a chunk's end, as it does if chunks have one iteration.
void shim_keep_chunk_test(gimple *loop) {
  tree schedule = omp_find_clause(gimple_omp_for_clauses(loop), OMP_CLAUSE_SCHEDULE);
  tree *size = schedule ? &OMP_CLAUSE_SCHEDULE_CHUNK_EXPR(schedule) : nullptr;
  if (size && *size && integer_onep(*size))
    *size = build2(PLUS_EXPR, TREE_TYPE(*size), *size, build_zero_cst(TREE_TYPE(*size)));
}

enum Side { BEFORE, AFTER, SETUP, FIRST, LAST };

// Adds a call to `name` beside or inside `statement`, which must be at `at` for the first two sides.
void shim_mark(gimple_stmt_iterator *at, gimple *statement, Side side, const char *name, tree kind,
               tree value) {
  tree callee = build_fn_decl(name, build_varargs_function_type_list(void_type_node, NULL_TREE));
  DECL_ATTRIBUTES(callee) = tree_cons(get_identifier("leaf"), NULL_TREE, NULL_TREE);
  gimple *call = gimple_build_call(callee, 2, kind, value);
  shim_copy_location(call, statement);
  if (side == BEFORE)
    gsi_insert_before(at, call, GSI_SAME_STMT);
  else if (side == AFTER)
    gsi_insert_after(at, call, GSI_SAME_STMT);
  else if (side == SETUP)
    gimple_seq_add_stmt(gimple_omp_for_pre_body_ptr(statement), call);
  else if (side == LAST)
    gimple_seq_add_stmt(gimple_omp_body_ptr(statement), call);
  else {
    gimple_stmt_iterator first = gsi_start(*gimple_omp_body_ptr(statement));
    gsi_insert_before(&first, call, GSI_SAME_STMT);
  }
}
}
