/* PoCL, an executor that shares no code with ours, gets the right answers from our SPIR-V. */
#define CL_TARGET_OPENCL_VERSION 300
#include "tests/gpu/machine.h"

#include <CL/cl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CL(call) ck_assert_int_eq(call, CL_SUCCESS)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void find_pocl(void) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  clGetPlatformIDs(8, platforms, &count);
  for (cl_uint i = 0; i < count && i < 8; i++) {
    char name[256];
    CL(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
    if (strcmp(name, "Portable Computing Language") != 0) continue;
    CL(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    return;
  }
  ck_abort_msg("PoCL is not installed");
}

static void *allocate(size_t bytes) {
  void *memory = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0);
  ck_assert_ptr_nonnull(memory);
  return memory;
}

static void release(void *memory) {
  clSVMFree(context, memory);
}

/* Debian 12's PoCL takes SPIR but not SPIR-V, so this runs the converter that other builds run. */
static cl_program build_from_spir(const Text *spirv) {
  int input = memfd_create("spirv", 0);
  ck_assert_int_eq(write(input, spirv->data, spirv->length), spirv->length);
  char command[64], chunk[4096];
  snprintf(command, sizeof command, "llvm-spirv-15 -r -o - /dev/fd/%d", input);
  FILE *converter = popen(command, "r");
  Text spir = {0};
  for (size_t bytes; (bytes = fread(chunk, 1, sizeof chunk, converter)) > 0;)
    text_append(&spir, chunk, bytes);
  ck_assert_msg(pclose(converter) == 0, "%s failed", command);
  close(input);

  cl_int status;
  const unsigned char *binary = (unsigned char *)spir.data;
  cl_program program =
      clCreateProgramWithBinary(context, 1, &device, &spir.length, &binary, NULL, &status);
  CL(status);
  CL(clBuildProgram(program, 0, NULL, "-x spir -spir-std=1.2", NULL, NULL));
  text_free(&spir);
  return program;
}

static cl_program build(const Text *spirv) {
  char languages[256];
  CL(clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof languages, languages, NULL));
  if (!strstr(languages, "SPIR-V")) return build_from_spir(spirv);
  cl_int status;
  cl_program program = clCreateProgramWithIL(context, spirv->data, spirv->length, &status);
  CL(status);
  CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  return program;
}

static void launch(const Text *spirv, const Launch *shape, const MachineArgument *arguments) {
  cl_int status;
  cl_program program = build(spirv);
  cl_kernel kernel = clCreateKernel(program, KERNEL_ENTRY_POINT, &status);
  CL(status);
  for (int32_t i = 0; i < shape->argument_count; i++)
    CL(arguments[i].is_pointer ? clSetKernelArgSVMPointer(kernel, i, arguments[i].pointer)
                               : clSetKernelArg(kernel, i, sizeof(int64_t), &arguments[i].integer));
  size_t group = shape->group_size[0], items = group * shape->group_count[0];
  CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
  CL(clFinish(queue));
  CL(clReleaseKernel(kernel));
  CL(clReleaseProgram(program));
}

TEST_EACH(pocl_gets_the_right_answer_from_each_schedule, PROBLEM_COUNT) {
  find_pocl();
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  ck_assert_ptr_nonnull(queue);
  Problem *problem = problem_make(_i);
  Target target = machine_target();
  target.subgroup_size = 1; /* PoCL has no shuffles */
  int64_t wrong =
      machine_solve(&(Machine){allocate, release, launch}, problem, &target, NULL, NULL);
  ck_assert_msg(wrong == 0, "%s: %ld elements are wrong", problem->name, wrong);
  problem_free(problem);
  CL(clReleaseCommandQueue(queue));
  CL(clReleaseContext(context));
}
