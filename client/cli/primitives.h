/* The commands of the primitives, as rows of the table in main.c. */
#ifndef GPUPRIM_CLI_PRIMITIVES_H
#define GPUPRIM_CLI_PRIMITIVES_H

#define PRIMITIVE_COMMANDS(X)

#endif
