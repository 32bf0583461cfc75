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

// No store of the program's has this place, and it lasts through vectorising and `-flto`.
const location_t IN_STRIP = BUILTINS_LOCATION;

inline bool is_strip_store(gimple *it) {
  return gimple_store_p(it) && is_gimple_assign(it) && LOCATION_LOCUS(gimple_location(it)) == IN_STRIP;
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
