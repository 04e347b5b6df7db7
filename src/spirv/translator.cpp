/* The one piece of C++: SPIRV-LLVM-Translator has no C interface. */
#include "spirv/translator.h"

extern "C" {
#include "spirv/checks.h"
#include "spirv/llvm_versions.h"
}

#include <LLVMSPIRVLib/LLVMSPIRVLib.h>
#include <cstring>
#include <sstream>
#include <vector>

namespace {

void record_diagnostic(LLVMDiagnosticInfoRef diagnostic, void * /*context*/) {
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  char *description = LLVMGetDiagInfoDescription(diagnostic);
  error_set(LT_ERROR_COMPILE, "%s", description);
  LLVMDisposeMessage(description);
}

SPIRV::TranslatorOpts options() {
  /* Every Level Zero driver has to accept this extension. */
  SPIRV::TranslatorOpts result(SPIRV::VersionNumber::SPIRV_1_2,
                               {{SPIRV::ExtensionID::SPV_INTEL_subgroups, true}});
  result.setDesiredBIsRepresentation(SPIRV::BIsRepresentation::SPIRVFriendlyIR);
  result.setFPContractMode(SPIRV::FPContractMode::Off);
  return result;
}

LLVMContextRef create_context(bool is_for_translator) {
  LLVMContextRef context = llvm_create_context(is_for_translator);
  LLVMContextSetDiagnosticHandler(context, record_diagnostic, nullptr);
  return context;
}

} // namespace

LLVMContextRef translator_create_context(void) {
  return create_context(true);
}

LLVMContextRef translator_create_opaque_context(void) {
  return create_context(false);
}

lt_status translator_write_spirv(LLVMModuleRef module, Text *spirv) try {
  if (lt_status status = checks_llvm_module(module)) return status;
  std::ostringstream stream;
  std::string message;
  if (!llvm::writeSpirv(llvm::unwrap(module), options(), stream, message))
    return error_set(LT_ERROR_COMPILE, "cannot write SPIR-V: %s", message.c_str());
  const std::string bytes = stream.str();
  text_append(spirv, bytes.data(), bytes.size());
  return spirv->failed ? LT_ERROR_MEMORY : LT_OK;
} catch (const std::bad_alloc &) {
  return error_set(LT_ERROR_MEMORY, "out of host memory while writing SPIR-V");
}

lt_status translator_read_spirv(LLVMContextRef context, const void *spirv, size_t bytes,
                                LLVMModuleRef *module) try {
  if (bytes == 0 || bytes % sizeof(uint32_t) != 0)
    return error_set(LT_ERROR_COMPILE, "invalid SPIR-V: %zu bytes are not whole words", bytes);
  std::vector<uint32_t> words(bytes / sizeof(uint32_t));
  std::memcpy(words.data(), spirv, bytes);
  if (lt_status status = checks_spirv_module(words.data(), words.size())) return status;
  std::istringstream stream(std::string(static_cast<const char *>(spirv), bytes));
  std::string message;
  llvm::Module *result = nullptr;
  if (!llvm::readSpirv(*llvm::unwrap(context), options(), stream, result, message))
    return error_set(LT_ERROR_COMPILE, "cannot read SPIR-V: %s", message.c_str());
  *module = llvm::wrap(result);
  return LT_OK;
} catch (const std::bad_alloc &) {
  return error_set(LT_ERROR_MEMORY, "out of host memory while reading SPIR-V");
}
