/* What programs that were built against a release rely on. See docs/api.md#compatibility before you change a line. */
#include "tests/support/daemon.h"

#include <stdio.h>

TestSuite(abi, .timeout = 120);

#define AT(type, member, offset) cr_expect_eq(offsetof(type, member), offset, #type "." #member " moved")

Test(abi, members_stay_where_they_are) {
  // clang-format off
  AT(gpuprim_env, pool, 8); AT(gpuprim_env, determinism, 16); AT(gpuprim_env, nosync, 20); AT(gpuprim_env, try_again, 21);
  AT(gpuprim_view, type, 8); AT(gpuprim_view, offset, 16); AT(gpuprim_view, count, 24);
  AT(gpuprim_scalar, as, 8); AT(gpuprim_ticket, sequence, 8); AT(gpuprim_arg, scalar, 32);
  AT(gpuprim_scan_options, exclusive, 4); AT(gpuprim_scan_options, init, 8); AT(gpuprim_kernel_options, file_name, 8);
  AT(gpuprim_scan_options, reverse, 5); AT(gpuprim_scan_options, inits, 24); AT(gpuprim_scan_options, shape, 56);
  AT(gpuprim_scan_options, axis, 68); AT(gpuprim_scan_options, keys, 104); AT(gpuprim_scan_options, offsets, 136);
  AT(gpuprim_scan_options, decay, 168); AT(gpuprim_scan_options, decays, 184); AT(gpuprim_scan_options, identity, 232);
  AT(gpuprim_scan_options, op_function, 224); AT(gpuprim_scan_options, transform, 248); AT(gpuprim_scan_options, length, 72);
  AT(gpuprim_scan_options, accumulator, 252);
  AT(gpuprim_parameter, rank, 12); AT(gpuprim_parameter, extents, 24); AT(gpuprim_extent, offset, 24);
  AT(gpuprim_device_info, warp_sizes, 56); AT(gpuprim_device_info, max_kernel_time_ms, 76);
  AT(gpuprim_connect_options, daemon_path, 16); AT(gpuprim_device_info, on_demand_pid, 88);
  AT(gpuprim_connect_options, timeout_ms, 24); AT(gpuprim_device_info, under_mps, 92); AT(gpuprim_entry, damaged, 56);
  AT(gpuprim_usage, compiles, 40); AT(gpuprim_pool_figures, limit_bytes, 16);
  AT(gpuprim_operand, rank, 12); AT(gpuprim_operand, shape, 24); AT(gpuprim_operand, strides, 88);
  AT(gpuprim_operand, length, 152); AT(gpuprim_operand, mistake, 184);
  AT(gpuprim_expression, outputs, 16); AT(gpuprim_expression, shape, 32); AT(gpuprim_expression, step_count, 40);
  AT(gpuprim_expression, axes, 60); AT(gpuprim_expression, length, 64); AT(gpuprim_step, arguments, 2);
  // clang-format on
  cr_expect(sizeof(gpuprim_view) == 32 && sizeof(gpuprim_scalar) == 16 && sizeof(gpuprim_extent) == 32);
}

Test(abi, enumerators_keep_their_values) {
  cr_expect(GPUPRIM_BOOL == 1 && GPUPRIM_U8 == 6 && GPUPRIM_F64 == 13 && GPUPRIM_SUM == 0 && GPUPRIM_XOR == 6);
  cr_expect(GPUPRIM_GPU_TO_GPU == 3 && GPUPRIM_TIMEOUT == 1 && GPUPRIM_SYSTEM_ERROR == 18 && GPUPRIM_FLOATING == 4);
  cr_expect(GPUPRIM_STEP_COUNT == 13 && GPUPRIM_FN_WHERE == 32 && GPUPRIM_FN_RANDOM_NORMAL == 106 &&
            sizeof(gpuprim_step) == 5);
}

Test(abi, both_libraries_define_the_same_public_names_and_no_others) {
  char command[8192], output[1024] = "";
  snprintf(command, sizeof command,
           "cd '%s' && { nm -D --defined-only libgpuprim.so.0 | sed 's/@@GPUPRIM_.*//'; nm -g --defined-only "
           "libgpuprim.a; } |"
           "awk 'NF == 3 && $2 != \"A\" && $3 !~ /^__odr_asan/ { seen[$3]++ }"
           "     END { for (n in seen) if (seen[n] != 2 || n !~ /^gpuprim_/) print n; print seen[\"gpuprim_wait\"] }'",
           program_path("../lib"));
  FILE *names = popen(command, "r");
  cr_assert_gt(fread(output, 1, sizeof output - 1, names), 0);
  pclose(names);
  cr_assert_str_eq(output, "2\n");
}
