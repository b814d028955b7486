add_library(gpuprim_lang STATIC
  analyse.c bind.c bounds.c check.c compile.c emit.c emit_c.c emit_cuda.c emit_expression.c integer.c lex.c literal.c
  parse.c parse_expression.c parse_helper.c parse_statement.c prelude.c words.c)
target_link_libraries(gpuprim_lang PUBLIC gpuprim_kernels_common)
