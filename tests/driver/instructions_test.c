/* The instructions of processors that this one may lack. LLVM's versions spell them differently, so
 * the compiler is asked directly, and nothing runs. */
#include "driver/compiler/compiler.h"
#include "support/plugin.h"
#include "tests/driver/rig.h"

static const char kernel_ir[] = "declare spir_func %1$s @lt_cpu_%3$s(%1$s, %2$s, %2$s)"
                                "define spir_kernel void @k(%1$s^ %%p, %2$s^ %%q) {"
                                "  %%sums = load %1$s, %1$s^ %%p"
                                "  %%x = load %2$s, %2$s^ %%q"
                                "  %%y = call %1$s @lt_cpu_%3$s(%1$s %%sums, %2$s %%x, %2$s %%x)"
                                "  store %1$s %%y, %1$s^ %%p ret void }";

static const struct {
  CpuLevel level;
  const char *sums, *factors, *function, *instruction;
} dots[] = {
    {CPU_AVX2, "<8 x i32>", "<8 x i32>", "dot_bytes", "vpdpbusd"},
    {CPU_AVX512, "<16 x i32>", "<16 x i32>", "dot_bytes", "vpdpbusd"},
    {CPU_AVX512, "<16 x i32>", "<16 x i32>", "dot_pairs", "vpmaddubsw"},
    {CPU_AVX512, "<16 x i32>", "<16 x i32>", "dot_halves", "vpmaddwd"},
    {CPU_AVX512, "<16 x float>", "<16 x float>", "add_product", "vfmadd231ps"},
    {CPU_AVX512, "<16 x float>", "<16 x float>", "subtract_product", "vfnmadd231ps"},
    {CPU_AVX512, "<16 x float>", "<16 x i32>", "dot_bfloat16", "vdpbf16ps"},
};

static Text assembly_of(const char *ir, CompileRequest request) {
  Text spirv = rig_spirv(ir), body = {0}, assembly = {0};
  request.spirv = (Bytes){spirv.data, spirv.length};
  request.options.wants_assembly = true;
  CompileFunction compile = (CompileFunction)plugin_open(COMPILER_LIBRARY, COMPILER_FUNCTION);
  ck_assert_msg(compile, "%s", error_message());
  char message[ERROR_MESSAGE_CAPACITY];
  ck_assert_msg(compile(&request, &body, &assembly, message) == LT_OK, "%s", message);
  text_free(&spirv);
  text_free(&body);
  return assembly;
}

TEST_EACH(a_dot_product_is_one_instruction_on_whole_vectors, COUNT_OF(dots)) {
  bool is_wide = dots[_i].level == CPU_AVX512;
  Text ir = {0};
  text_printf(&ir, kernel_ir, dots[_i].sums, dots[_i].factors, dots[_i].function);
  CompileRequest request = {.level = dots[_i].level,
                            .has_vnni = true,
                            .bfloat16 = is_wide ? CPU_BFLOAT16_NATIVE : CPU_BFLOAT16_NONE};
  Text assembly = assembly_of(ir.data, request);
  const char *found = strstr(assembly.data, dots[_i].instruction);
  ck_assert_msg(found && strstr(found, is_wide ? "%zmm" : "%ymm"), "%.2000s", assembly.data);
  ck_assert_ptr_null(strstr(found + 1, dots[_i].instruction));
  text_free(&ir);
  text_free(&assembly);
}

TEST_EACH(a_gather_is_an_instruction_unless_that_is_slow, 2) {
  static const char ir[] = "declare spir_func <8 x float> @lt_cpu_gather(float^, <8 x i64>, i64)"
                           "define spir_kernel void @k(float^ %p, <8 x i64>^ %q, <8 x float>^ %r) {"
                           "  %at = load <8 x i64>, <8 x i64>^ %q"
                           "  %x = call <8 x float> @lt_cpu_gather(float^ %p, <8 x i64> %at, i64 8)"
                           "  store <8 x float> %x, <8 x float>^ %r ret void }";
  Text assembly = assembly_of(ir, (CompileRequest){.level = CPU_AVX2, .has_slow_gathers = _i});
  ck_assert_int_eq(strstr(assembly.data, "vgather") == NULL, _i);
  text_free(&assembly);
}
