/* The CPU extension's functions, for each lane type and each level of processor. */
#include "tests/driver/rig.h"

#include <stdlib.h>
#include <sys/mman.h>

static const char *const levels[] = {"sse", "avx2", "avx512"};

typedef struct Shape {
  const char *element, *suffix;
  int bytes, lanes;
} Shape;

static const Shape shapes[] = {
    {"i8", "i8", 1, 16},     {"i16", "i16", 2, 8},    {"half", "f16", 2, 16},
    {"float", "f32", 4, 16}, {"float", "f32", 4, 2},  {"float", "f32", 4, 3},
    {"i32", "i32", 4, 4},    {"double", "f64", 8, 8}, {"i64", "i64", 8, 16}};

enum { ROWS = COUNT_OF(levels) * COUNT_OF(shapes), PAGE = 4096, UNTOUCHED = 0x55 };

static Shape open_row(int row) {
  setenv(CPU_EXTENSION_FEATURES_VARIABLE, levels[row % COUNT_OF(levels)], true);
  rig_open("cpu", false);
  return shapes[row / COUNT_OF(levels)];
}

/* In the IR, E is the element type, V its vector, I the vector of indices, and S the suffix. */
static ze_kernel_handle_t kernel_for(Shape shape, const char *ir) {
  Text text = {0};
  for (; *ir; ir++)
    switch (*ir) {
    case 'E': text_printf(&text, "%s", shape.element); break;
    case 'V': text_printf(&text, "<%d x %s>", shape.lanes, shape.element); break;
    case 'I': text_printf(&text, "<%d x i64>", shape.lanes); break;
    case 'S': text_printf(&text, "v%d%s_p1", shape.lanes, shape.suffix); break;
    default: text_append(&text, ir, 1);
    }
  ze_kernel_handle_t kernel = rig_kernel(text.data);
  text_free(&text);
  return kernel;
}

/* The end of a page of distinct bytes, after which any access faults. */
static char *guarded_end(void) {
  char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ck_assert_int_eq(mprotect(pages + PAGE, PAGE, PROT_NONE), 0);
  for (int i = 0; i < PAGE; i++)
    pages[i] = (char)(i % 251 + 1);
  return pages + PAGE;
}

static bool is_all(const char *bytes, int64_t count, char value) {
  while (count && bytes[count - 1] == value)
    count--;
  return count == 0;
}

TEST_EACH(partial_loads_and_stores_touch_only_their_lanes, ROWS) {
  Shape shape = open_row(_i);
  ze_kernel_handle_t kernel =
      kernel_for(shape, "declare spir_func V @lt_cpu_load_first_S(E^, i64)"
                        "declare spir_func void @lt_cpu_store_first_S(E^, V, i64)"
                        "define spir_kernel void @k(E^ %from, E^ %to, V^ %whole, i64 %count) {"
                        "  %v = call V @lt_cpu_load_first_S(E^ %from, i64 %count)"
                        "  call void @lt_cpu_store_first_S(E^ %to, V %v, i64 %count)"
                        "  store V %v, V^ %whole, align 1 ret void }");
  char *from = guarded_end(), *to = guarded_end(), whole[128];
  for (int64_t step = 0; step <= shape.lanes + 2; step++) {
    int64_t count = step == shape.lanes + 2 ? INT64_C(1) << 40 : step;
    int64_t bytes = min_i64(count, shape.lanes) * shape.bytes;
    memset(to - PAGE, UNTOUCHED, PAGE);
    SET_ARGUMENT(kernel, 3, count);
    OK(RUN(kernel, 1, from - bytes, to - bytes, whole));
    ck_assert(memcmp(to - bytes, from - bytes, bytes) == 0);
    ck_assert(memcmp(whole, from - bytes, bytes) == 0);
    ck_assert(is_all(whole + bytes, shape.lanes * shape.bytes - bytes, 0));
    ck_assert(is_all(to - PAGE, PAGE - bytes, UNTOUCHED));
  }
}

TEST_EACH(gathers_and_scatters_go_in_lane_order_and_skip_idle_lanes, ROWS) {
  Shape shape = open_row(_i);
  ze_kernel_handle_t kernel = kernel_for(
      shape, "declare spir_func V @lt_cpu_gather_S(E^, I, i64)"
             "declare spir_func void @lt_cpu_scatter_S(E^, I, V, i64)"
             "define spir_kernel void @k(E^ %from, E^ %to, I^ %reads, I^ %writes, i64 %count) {"
             "  %r = load I, I^ %reads, align 8 %w = load I, I^ %writes, align 8"
             "  %v = call V @lt_cpu_gather_S(E^ %from, I %r, i64 %count)"
             "  call void @lt_cpu_scatter_S(E^ %to, I %w, V %v, i64 %count) ret void }");
  char *from = guarded_end(), *to = guarded_end(), expected[PAGE];
  for (int64_t count = 0; count <= shape.lanes; count++) {
    int64_t reads[16] = {0}, writes[16] = {0}; /* index 0 is in the page that faults */
    memset(to - PAGE, UNTOUCHED, PAGE);
    memset(expected, UNTOUCHED, PAGE);
    for (int lane = 0; lane < count; lane++) {
      reads[lane] = -1 - 3 * lane;
      writes[lane] = -1 - lane % 5;
      memcpy(expected + PAGE + writes[lane] * shape.bytes, from + reads[lane] * shape.bytes,
             shape.bytes);
    }
    SET_ARGUMENT(kernel, 4, count);
    OK(RUN(kernel, 1, from, to, reads, writes));
    ck_assert(memcmp(to - PAGE, expected, PAGE) == 0);
  }
}

TEST_EACH(streaming_stores_take_any_alignment_and_prefetches_any_address, ROWS) {
  Shape shape = open_row(_i);
  ze_kernel_handle_t kernel =
      kernel_for(shape, "declare spir_func void @lt_cpu_store_stream_S(E^, V)"
                        "declare spir_func void @lt_cpu_prefetch_p1(i8^)"
                        "define spir_kernel void @k(V^ %from, E^ %to, i8^ %nowhere) {"
                        "  call void @lt_cpu_prefetch_p1(i8^ %nowhere)"
                        "  %v = load V, V^ %from, align 1"
                        "  call void @lt_cpu_store_stream_S(E^ %to, V %v) ret void }");
  char *from = guarded_end() - PAGE, *to = rig_shared(PAGE);
  for (int offset = 0; offset < shape.lanes; offset++) {
    memset(to, 0, PAGE);
    OK(RUN(kernel, 1, from, to + offset * shape.bytes, from + PAGE));
    ck_assert(memcmp(to + offset * shape.bytes, from, shape.lanes * shape.bytes) == 0);
  }
}

TEST_EACH(halves_convert_to_and_from_floats, COUNT_OF(levels)) {
  open_row(_i);
  ze_kernel_handle_t kernel =
      rig_kernel("define spir_kernel void @k(<4 x half>^ %p) {"
                 "  %h = load <4 x half>, <4 x half>^ %p, align 2"
                 "  %f = fpext <4 x half> %h to <4 x float> %g = fadd <4 x float> %f, %f"
                 "  %r = fptrunc <4 x float> %g to <4 x half>"
                 "  store <4 x half> %r, <4 x half>^ %p, align 2 ret void }");
  uint16_t bits[] = {0x3c00, 0x0001, 0x7bff, 0x8000}; /* 1, the least, the greatest, -0 */
  OK(RUN(kernel, 1, bits));
  ck_assert(bits[0] == 0x4000 && bits[1] == 0x0002 && bits[2] == 0x7c00 && bits[3] == 0x8000);
}

TEST_EACH(the_level_decides_the_registers_that_code_uses, COUNT_OF(levels)) {
  open_row(_i);
  CpuExtensionProperties cpu = {_i % 2 ? CPU_EXTENSION_FIRST_STRUCTURE_TYPE
                                       : CPU_EXTENSION_STRUCTURE_TYPE};
  OK(ze.Device.pfnGetProperties(
      rig.device, &(ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &cpu}));
  ck_assert(cpu.vector_bytes >= 16 && cpu.vector_bytes <= 16U << _i);
  Text log = {0}, spirv = rig_spirv("define spir_kernel void @k(<16 x float>^ %p) {"
                                    "  %x = load <16 x float>, <16 x float>^ %p"
                                    "  %y = fmul <16 x float> %x, %x"
                                    "  store <16 x float> %y, <16 x float>^ %p ret void }");
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, CPU_EXTENSION_ASSEMBLY_FLAG, &module, &log));
  ck_assert((strstr(log.data, "%zmm") != NULL) == (cpu.vector_bytes == 64));
  ck_assert((strstr(log.data, "%ymm") != NULL) == (cpu.vector_bytes == 32));
  OK(ze.Module.pfnDestroy(module));
  text_free(&spirv);
  text_free(&log);
}

TEST(a_senseless_level_is_an_error_that_names_the_variable) {
  setenv(CPU_EXTENSION_FEATURES_VARIABLE, "mmx", true);
  rig_load(false);
  REFUSED(ze.Global.pfnInit(0), UNINITIALIZED);
  rig.last_error = (CpuExtensionLastError)rig_extension(CPU_EXTENSION_LAST_ERROR);
  ERROR_MENTIONS(CPU_EXTENSION_FEATURES_VARIABLE);
}
