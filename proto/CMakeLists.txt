# The words, the errors and the rules of the primitives, which need no msgpack.
add_library(gpuprim_types STATIC types.c error.c formulas.c primitives.c steps.c)
target_include_directories(gpuprim_types PUBLIC include)

# The parser and the packer that we use of msgpack-c are all in its headers.
add_library(gpuprim_proto STATIC address.c bytes.c decode.c encode.c failures.c messages.c on_demand.c patterns.c
                                 tokens.c)
target_include_directories(gpuprim_proto SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIRS})
target_link_libraries(gpuprim_proto PUBLIC gpuprim_types)

install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
