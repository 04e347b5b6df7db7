/* Opens one of the driver's devices for a test, and builds kernels for it from LLVM IR. */
#pragma once

#include "extension/cpu_extension.h"
#include "support/integers.h"
#include "support/text.h"
#include "tests/harness.h"

#include <level_zero/ze_ddi.h>
#include <string.h>

#define OK(call) ck_assert_msg((call) == ZE_RESULT_SUCCESS, "%s: %s", #call, rig.last_error())
#define REFUSED(call, result) ck_assert_int_eq(call, ZE_RESULT_ERROR_##result)
#define ERROR_MENTIONS(words)                                                                      \
  ck_assert_msg(strstr(rig.last_error(), words), "the error is: %s", rig.last_error())

typedef struct Rig {
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_command_queue_handle_t queue;
  ze_command_list_handle_t list; /* immediate */
  ze_event_pool_handle_t events;
  uint32_t event_count;
  CpuExtensionLastError last_error;
} Rig;

extern Rig rig;
extern ze_dditable_t ze;

/* Fills in `ze` and no more. */
void rig_load(bool through_loader);
void rig_open(const char *kind, bool through_loader);

/* A conformance test runs on each kind of device, directly and through the loader. */
enum { RIG_SETUPS = 6 };
void rig_open_setup(int setup);

#define CONFORMANCE_TEST(name)                                                                     \
  static void name##_on_device(void);                                                              \
  TEST_EACH(name, RIG_SETUPS) {                                                                    \
    rig_open_setup(_i);                                                                            \
    name##_on_device();                                                                            \
  }                                                                                                \
  static void name##_on_device(void)

void *rig_extension(const char *name);
/* The device of that kind which has `index` others before it. */
ze_device_handle_t rig_find_device(const char *kind, int index);

/* What these create is destroyed when the test ends. */
void *rig_shared(size_t bytes);
void *rig_device_memory(size_t bytes);
ze_event_handle_t rig_event(void);
ze_command_list_handle_t rig_regular_list(void);
ze_command_list_handle_t rig_immediate_list(void);
ze_command_list_handle_t rig_immediate_list_of(ze_command_queue_priority_t priority);
/* The kernel "k". In the IR, @group(i32), @groups(i32), @item(i32), @global(i32) and @barrier()
 * stand for built-ins, and ^ for a pointer to global memory: "i32^". */
ze_kernel_handle_t rig_kernel(const char *ir);
ze_kernel_handle_t rig_kernel_with_flags(const char *ir, const char *flags);
ze_kernel_handle_t rig_kernel_of(ze_module_handle_t module);

Text rig_spirv(const char *ir);
/* The log may be NULL. */
ze_result_t rig_build(ze_module_format_t format, const Text *input, const char *flags,
                      ze_module_handle_t *module, Text *log);
/* Asserts that the IR does not build, and that the log holds `words`. */
void rig_expect_build_failure(const char *ir, const char *words);

#define SET_ARGUMENT(kernel, index, value)                                                         \
  OK(ze.Kernel.pfnSetArgumentValue(kernel, index, sizeof(value), &(value)))

void rig_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t groups);
void rig_barrier(ze_command_list_handle_t list);
void rig_copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes);
/* Waits for all that was appended to rig.list. */
ze_result_t rig_finish(void);
/* Launches on rig.list, with pointers for arguments, and waits. */
ze_result_t rig_run(ze_kernel_handle_t kernel, uint32_t groups, void *const *pointers, int count);
#define RUN(kernel, groups, ...)                                                                   \
  rig_run(kernel, groups, (void *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))

/* k(i32^ counts) adds one to counts[global id]. */
extern const char rig_increment_ir[];
