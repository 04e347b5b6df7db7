/* What the driver asks of CUDA, and what it makes of CUDA's errors, against a stand-in. */
#include "support/plugin.h"
#include "tests/driver/rig.h"
#include "tests/driver/stand_in/stand_in.h"

#include <dlfcn.h>
#include <stdio.h>

static StandIn *cuda;

/* The driver's dlopen then finds it by its SONAME. */
static void load_stand_in(void) {
  char path[PATH_MAX];
  ck_assert_int_eq(plugin_path("stand_in/libcuda.so.1", path), LT_OK);
  void *library = dlopen(path, RTLD_NOW);
  ck_assert_msg(library, "%s", dlerror());
  cuda = dlsym(library, "stand_in");
}

static void forget_calls(void) {
  cuda->log[0] = '\0';
  cuda->launch_count = 0;
}

static void open_gpu(void) {
  load_stand_in();
  rig_open("cuda", false);
  OK(rig_finish());
  forget_calls();
}

static void expect_calls(const char *calls) {
  ck_assert_str_eq(cuda->log, calls);
  ck_assert_int_eq(cuda->pushed_contexts, 0);
  cuda->log[0] = '\0';
}

static ze_result_t enable(void) {
  return ((CpuExtensionEnableDevices)rig_extension(CPU_EXTENSION_ENABLE_DEVICES))("cuda");
}

TEST(cuda_is_left_alone_until_it_is_asked_for) {
  load_stand_in();
  rig_open("cpu", false);
  expect_calls("");
  ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  OK(ze.Device.pfnGetProperties(rig_find_device("cuda", 1), &properties));
  ck_assert_str_eq(properties.name, "cuda 1 Stand-in B");
  ck_assert_uint_eq(properties.numSubslicesPerSlice, 108);
  ck_assert_ptr_null(strstr(cuda->log, "Retain"));
}

TEST(an_old_or_failing_driver_gives_no_device_and_a_reason) {
  load_stand_in();
  rig_open("cpu", false);
  cuda->version = 11080;
  REFUSED(enable(), NOT_AVAILABLE);
  ERROR_MENTIONS("too old: it has CUDA 11.8");
  cuda->version = 12000;
  cuda->failure = NV_DEINITIALIZED;
  for (int64_t successes = 0; cuda->successes_left = successes, enable(); successes++)
    ERROR_MENTIONS("CUDA_ERROR_DEINITIALIZED");
  ck_assert_int_eq(cuda->successes_left, 0);
}

TEST(each_kind_of_memory_has_its_call_and_copies_go_to_the_stream) {
  open_gpu();
  int32_t *shared = rig_shared(4), *on_device = rig_device_memory(4), *pinned;
  OK(ze.Mem.pfnAllocHost(rig.context,
                         &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, 4,
                         4096, (void **)&pinned));
  ck_assert_uint_eq((uintptr_t)pinned % 4096, 0);
  expect_calls("cuMemAllocManaged cuMemAlloc cuMemHostAlloc ");
  *pinned = 6;
  rig_copy(rig.list, on_device, pinned, 4);
  rig_barrier(rig.list);
  rig_copy(rig.list, shared, on_device, 4);
  OK(rig_finish());
  OK(ze.Mem.pfnFree(rig.context, pinned));
  expect_calls("cuMemcpyAsync cuMemcpyAsync cuEventRecord cuEventQuery cuMemFreeHost ");
  ck_assert_int_eq(*shared, 6);
}

TEST(a_launch_carries_its_grid_arguments_and_local_memory) {
  open_gpu();
  ze_kernel_handle_t kernel =
      rig_kernel("@own = internal addrspace(3) global [10 x i32] undef\n"
                 "define spir_kernel void @k(i32^ %p, i32 addrspace(3)* %given) {"
                 "  store i32 1, i32 addrspace(3)* %given ret void }");
  void *buffer = rig_device_memory(4);
  SET_ARGUMENT(kernel, 0, buffer);
  OK(ze.Kernel.pfnSetArgumentValue(kernel, 1, 200, NULL));
  OK(ze.Kernel.pfnSetGroupSize(kernel, 32, 4, 2));
  ze_group_count_t grid = {7, 5, 3}, empty = {7, 0, 3}, too_tall = {1, 65536, 1};
  OK(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &grid, NULL, 0, NULL));
  OK(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &empty, NULL, 0, NULL));
  REFUSED(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &too_tall, NULL, 0, NULL),
          INVALID_GLOBAL_WIDTH_DIMENSION);
  OK(rig_finish());
  const StandInLaunch *launch = cuda->launches;
  ck_assert_int_eq(cuda->launch_count, 1);
  ck_assert(memcmp(launch->grid, &grid, sizeof grid) == 0);
  ck_assert(launch->block[0] == 32 && launch->block[1] == 4 && launch->block[2] == 2);
  ck_assert_uint_eq(launch->shared_bytes, 200);
  ck_assert_uint_eq(launch->first_argument, (uintptr_t)buffer);
}

/* A fill, three launches of which the middle one is on `varying`, and a timestamp. */
static void run_step(ze_kernel_handle_t kernel, char *fixed, char *varying) {
  forget_calls();
  OK(ze.CommandList.pfnAppendMemoryFill(rig.list, fixed, "x", 1, 300, NULL, 0, NULL));
  char *pointers[] = {fixed, fixed, varying, fixed, fixed};
  for (int i = 1; i <= 3; i++) {
    rig_barrier(rig.list);
    SET_ARGUMENT(kernel, 0, pointers[i]);
    rig_launch(rig.list, kernel, i);
  }
  OK(ze.CommandList.pfnAppendWriteGlobalTimestamp(rig.list, (uint64_t *)fixed, NULL, 0, NULL));
  OK(rig_finish());
  static const unsigned groups[] = {2, 1, 2, 3, 1};
  ck_assert_int_eq(cuda->launch_count, 5);
  for (int i = 0; i < 5; i++) {
    ck_assert_uint_eq(cuda->launches[i].first_argument, (uintptr_t)pointers[i]);
    ck_assert_uint_eq(cuda->launches[i].grid[0], groups[i]);
  }
}

TEST(a_repeated_step_becomes_a_graph_in_which_only_changes_are_set) {
  open_gpu();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  char *buffer = rig_device_memory(512);
  run_step(kernel, buffer, buffer);
  ck_assert_ptr_null(strstr(cuda->log, "Graph"));
  run_step(kernel, buffer, buffer);
  ck_assert_ptr_nonnull(strstr(cuda->log, "cuGraphInstantiateWithFlags cuGraphLaunch"));
  run_step(kernel, buffer, buffer);
  expect_calls("cuGraphLaunch cuEventRecord cuEventQuery ");
  run_step(kernel, buffer, buffer + 4);
  expect_calls("cuGraphExecKernelNodeSetParams cuGraphLaunch cuEventRecord cuEventQuery ");
}

/* Creating it, its five nodes, and instantiating it. */
TEST_EACH(a_step_still_runs_if_its_graph_cannot_be_made, 7) {
  open_gpu();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  char *buffer = rig_device_memory(512);
  run_step(kernel, buffer, buffer);
  int live = cuda->live_objects;
  cuda->failure = NV_OUT_OF_MEMORY;
  cuda->successes_left = _i;
  run_step(kernel, buffer, buffer);
  ck_assert_ptr_null(strstr(cuda->log, "cuGraphLaunch"));
  ck_assert_int_eq(cuda->live_objects, live);
}

TEST(a_wait_reaches_cuda_only_once_its_event_is_recorded_or_signalled) {
  open_gpu();
  ze_command_list_handle_t other = rig_immediate_list();
  ze_event_handle_t from_host = rig_event(), from_other = rig_event();
  int32_t *values = rig_shared(8);
  forget_calls();
  OK(ze.CommandList.pfnAppendMemoryCopy(rig.list, values, values + 1, 4, NULL, 1, &from_other));
  OK(ze.CommandList.pfnAppendBarrier(other, from_other, 1, &from_host));
  ck_assert_int_eq(ze.Event.pfnHostSynchronize(from_other, 1000), ZE_RESULT_NOT_READY);
  expect_calls("cuEventCreate ");
  OK(ze.Event.pfnHostSignal(from_host));
  expect_calls("cuEventRecord cuStreamWaitEvent cuMemcpyAsync ");
  cuda->query_result = NV_NOT_READY;
  ck_assert_int_eq(ze.Event.pfnHostSynchronize(from_other, 1000), ZE_RESULT_NOT_READY);
  cuda->query_result = NV_SUCCESS;
  OK(ze.Event.pfnQueryStatus(from_other));
  OK(ze.Event.pfnHostReset(from_other));
  ck_assert_int_eq(ze.Event.pfnQueryStatus(from_other), ZE_RESULT_NOT_READY);
}

TEST(timestamps_in_host_memory_take_no_kernel_and_are_there_once_the_host_has_waited) {
  open_gpu();
  uint64_t *stamps;
  OK(ze.Mem.pfnAllocHost(rig.context,
                         &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, 16, 8,
                         (void **)&stamps));
  int live = 0;
  for (int turn = 0; turn < 4; turn++) {
    live = cuda->live_objects;
    stamps[0] = stamps[1] = 0;
    for (int i = 0; i < 2; i++)
      OK(ze.CommandList.pfnAppendWriteGlobalTimestamp(rig.list, &stamps[i], NULL, 0, NULL));
    OK(rig_finish());
    ck_assert_uint_eq(stamps[1] - stamps[0], 1000000);
  }
  ck_assert_int_eq(cuda->launch_count, 0);
  ck_assert_int_eq(cuda->live_objects, live);
}

TEST(running_out_of_memory_is_survived_and_a_fault_is_not) {
  open_gpu();
  ze_device_mem_alloc_desc_t description = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  void *address;
  cuda->failure = NV_OUT_OF_MEMORY;
  cuda->successes_left = 0;
  REFUSED(ze.Mem.pfnAllocDevice(rig.context, &description, 4, 0, rig.device, &address),
          OUT_OF_DEVICE_MEMORY);
  OK(rig_finish());
  cuda->query_result = NV_ILLEGAL_ADDRESS;
  REFUSED(rig_finish(), DEVICE_LOST);
  ERROR_MENTIONS("CUDA_ERROR_ILLEGAL_ADDRESS");
  REFUSED(ze.Mem.pfnAllocDevice(rig.context, &description, 4, 0, rig.device, &address),
          DEVICE_LOST);
}

TEST(a_native_binary_loads_without_compiling) {
  open_gpu();
  Text spirv = rig_spirv(rig_increment_ir);
  char bytes[8192];
  Text binary = {bytes, sizeof bytes};
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  OK(ze.Module.pfnGetNativeBinary(module, &binary.length, (uint8_t *)bytes));
  OK(ze.Module.pfnDestroy(module));
  forget_calls();
  OK(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL));
  OK(ze.Module.pfnDestroy(module));
  expect_calls("cuModuleLoadData cuModuleGetFunction cuModuleUnload ");
  cuda->failure = NV_NO_BINARY_FOR_GPU;
  cuda->successes_left = 0;
  REFUSED(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL), INVALID_NATIVE_BINARY);
  text_free(&spirv);
}

/* Makes all that one launch needs, runs it, and destroys what was made. */
static ze_result_t run_from_nothing(const Text *spirv) {
  ze_context_handle_t context;
  ze_command_list_handle_t list = NULL;
  ze_module_handle_t module = NULL;
  ze_kernel_handle_t kernel = NULL;
  void *buffer;
  ze_command_queue_desc_t synchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = spirv->length,
                             (const uint8_t *)spirv->data};
  ze_kernel_desc_t named = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "k"};
  ze_device_mem_alloc_desc_t memory = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  OK(ze.Context.pfnCreate(rig.driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                          &context));
  ze_result_t result = ze.CommandList.pfnCreateImmediate(context, rig.device, &synchronous, &list);
  if (!result) result = ze.Module.pfnCreate(context, rig.device, &source, &module, NULL);
  if (!result) result = ze.Kernel.pfnCreate(module, &named, &kernel);
  if (!result) result = ze.Mem.pfnAllocDevice(context, &memory, 4, 0, rig.device, &buffer);
  if (!result) result = ze.Kernel.pfnSetArgumentValue(kernel, 0, sizeof buffer, &buffer);
  if (!result)
    result = ze.CommandList.pfnAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, NULL,
                                                  0, NULL);
  if (kernel) OK(ze.Kernel.pfnDestroy(kernel));
  if (module) OK(ze.Module.pfnDestroy(module));
  if (list) OK(ze.CommandList.pfnDestroy(list));
  OK(ze.Context.pfnDestroy(context));
  return result;
}

TEST_EACH(a_failure_of_any_call_is_reported_and_leaks_nothing, 3) {
  static const CudaResult failures[] = {NV_OUT_OF_MEMORY, NV_LAUNCH_FAILED, 999};
  open_gpu();
  Text spirv = rig_spirv(rig_increment_ir);
  int live = cuda->live_objects, failed = 0;
  cuda->failure = failures[_i];
  for (; cuda->successes_left = failed, run_from_nothing(&spirv); failed++) {
    ERROR_MENTIONS("failed with");
    ck_assert_int_eq(cuda->live_objects, live);
    ck_assert_int_eq(cuda->pushed_contexts, 0);
  }
  ck_assert_int_eq(cuda->successes_left, 0); /* so no failure was swallowed */
  ck_assert_int_gt(failed, 10);
  text_free(&spirv);
}

/* Builds the IR, and checks that its PTX has each of the words, and lacks `absent`. */
static void expect_ptx(const char *ir, const char *const *words, const char *absent) {
  Text spirv = rig_spirv(ir), ptx = {0};
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, CPU_EXTENSION_ASSEMBLY_FLAG, &module, &ptx));
  for (; *words; words++)
    ck_assert_msg(strstr(ptx.data, *words), "no %s in %.3000s", *words, ptx.data);
  ck_assert_ptr_null(strstr(ptx.data, absent));
  OK(ze.Module.pfnDestroy(module));
  text_free(&spirv);
  text_free(&ptx);
}

TEST(ptx_has_the_built_ins_and_exact_arithmetic) {
  open_gpu();
  expect_ptx("@tile = internal addrspace(3) global [64 x float] undef\n"
             "@table = internal addrspace(2) constant [2 x float] [float 2.0, float 3.0]\n"
             "define spir_kernel void @k(float^ %p, i32^ %n) !reqd_work_group_size !0 {"
             "  %g = call i64 @group(i32 1) %i = call i64 @item(i32 0)"
             "  %c = getelementptr [2 x float], [2 x float] addrspace(2)* @table, i64 0, i64 %g"
             "  %s = getelementptr [64 x float], [64 x float] addrspace(3)* @tile, i64 0, i64 %i"
             "  %x = load float, float addrspace(2)* %c store float %x, float addrspace(3)* %s"
             "  call void @barrier() %y = load volatile float, float addrspace(3)* %s"
             "  %m = fmul float %x, %y %a = fadd float %m, %x %d = fdiv float %a, %y"
             "  store float %d, float^ %p %old = atomicrmw max i32^ %n, i32 1 monotonic ret void }"
             "!0 = !{i32 64, i32 1, i32 1}",
             (const char *[]){".reqntid 64, 1, 1", "%ctaid.y", "%tid.x", "st.shared.", "bar.sync",
                              "st.global.", "mul.rn.f32", "add.rn.f32", "div.rn.f32",
                              "atom.global.max.s32", NULL},
             "fma");
}

TEST(sub_groups_are_warps) {
  static const char body[] =
      "declare spir_func double @_Z17__spirv_GroupFAddiid(i32, i32, double)"
      "declare spir_func i32 @_Z17__spirv_GroupSMaxiii(i32, i32, i32)"
      "declare spir_func i32 @_Z22__spirv_GroupBroadcastiii(i32, i32, i32)"
      "declare spir_func i1 @_Z16__spirv_GroupAnyib(i32, i1)"
      "declare spir_func i32 @_Z40__spirv_BuiltInSubgroupLocalInvocationIdv()"
      "define spir_kernel void @k(double^ %p, i32^ %q) !reqd_work_group_size !0 {"
      "  %x = load double, double^ %p"
      "  %sum = call double @_Z17__spirv_GroupFAddiid(i32 3, i32 0, double %x)"
      "  %lane = call i32 @_Z40__spirv_BuiltInSubgroupLocalInvocationIdv()"
      "  %most = call i32 @_Z17__spirv_GroupSMaxiii(i32 3, i32 0, i32 %lane)"
      "  %one = call i32 @_Z22__spirv_GroupBroadcastiii(i32 3, i32 %most, i32 5)"
      "  %odd = trunc i32 %lane to i1 %any = call i1 @_Z16__spirv_GroupAnyib(i32 3, i1 %odd)"
      "  %r = select i1 %any, i32 %one, i32 0"
      "  store double %sum, double^ %p store i32 %r, i32^ %q ret void }";
  open_gpu();
  char ir[sizeof body + 64];
  snprintf(ir, sizeof ir, "%s !0 = !{i32 64, i32 1, i32 1}", body);
  expect_ptx(ir, (const char *[]){"shfl.sync.bfly", "shfl.sync.idx", "vote.sync.any", NULL},
             "call");
  snprintf(ir, sizeof ir, "%s !0 = !{i32 48, i32 1, i32 1}", body);
  rig_expect_build_failure(ir, "multiple of 32");
}
