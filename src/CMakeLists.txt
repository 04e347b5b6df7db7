# The descriptions of dtypes, primitives and layouts, which lowering/ shares with the library.
add_library(lt_graph_types STATIC graph/dtype.c graph/prim.c graph/layout.c)
