// GCC's interface is C++ macros and templates. The shim gives it plain functions, and decides nothing.

#define INCLUDE_MEMORY
#include "gcc-plugin.h"

#include "tree.h"

#include "backend.h"
#include "gimple.h"

#include "cfganal.h"
#include "cfgloop.h"
#include "cgraph.h"
#include "fold-const.h"
#include "gimple-iterator.h"
#include "stringpool.h"
#include "tree-cfg.h"

#include "attribs.h"
#include "plugin-version.h"

// No store or branch of the program's has this place, and it lasts through vectorising and `-flto`.
const location_t IN_STRIP = BUILTINS_LOCATION;

inline bool is_strip_store(gimple *it) {
  return gimple_store_p(it) && is_gimple_assign(it) && LOCATION_LOCUS(gimple_location(it)) == IN_STRIP;
}

// An `asm` that does nothing, and whose result is its first input. Its text tells what it is for.
inline gasm *empty_asm(const char *text, tree result, std::initializer_list<tree> inputs) {
  auto constrained = [](const char *constraint, tree value) {
    return build_tree_list(build_tree_list(NULL_TREE, build_string(strlen(constraint) + 1, constraint)), value);
  };
  vec<tree, va_gc> *taken = nullptr, *given = nullptr;
  for (tree input : inputs)
    vec_safe_push(taken, constrained(taken ? "r" : "0", input));
  vec_safe_push(given, constrained("=r", result));
  return gimple_build_asm_vec(text, taken, given, nullptr, nullptr);
}

inline bool is_asm(gimple *it, const char *text) {
  return is_a<gasm *>(it) && strcmp(gimple_asm_string(as_a<gasm *>(it)), text) == 0;
}

inline gassign *definition(tree value) {
  return TREE_CODE(value) == SSA_NAME ? dyn_cast<gassign *>(SSA_NAME_DEF_STMT(value)) : nullptr;
}

template <class Visit> void each_statement(Visit visit) {
  basic_block block;
  FOR_EACH_BB_FN(block, cfun)
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      visit(gsi_stmt(at));
}
