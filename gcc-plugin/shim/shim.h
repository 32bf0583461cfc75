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
