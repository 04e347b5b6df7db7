/* The digest of the compiler's sources, in a file of its own so that a new one rebuilds little. */
#include "driver/compiler/compiler.h"

const char compiler_id[] = COMPILER_ID;
