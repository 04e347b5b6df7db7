// Tells scaled_dot_product_attention which of its ops to call on this device.
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>

namespace lt {
namespace {

// The fused ops have no gradient for the mask. PyTorch composes the other cases.
int64_t choose_attention(const at::Tensor &query, const at::Tensor &key, const at::Tensor &value,
                         const std::optional<at::Tensor> &mask, double dropout, bool,
                         std::optional<double>, bool allows_groups) {
  bool fuses = !(mask && mask->requires_grad()) && query.dim() == 4 && key.dim() == 4 &&
               value.dim() == 4 && query.numel() > 0 && key.numel() > 0 &&
               query.size(0) == key.size(0) && key.sizes() == value.sizes() &&
               (allows_groups ? query.size(1) % key.size(1) == 0 : query.size(1) == key.size(1));
  if (!fuses) return int64_t(at::SDPBackend::math);
  return int64_t(dropout == 0 ? at::SDPBackend::flash_attention : at::SDPBackend::overrideable);
}

[[maybe_unused]] const bool is_registered = [] {
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention);
  return true;
}();

} // namespace
} // namespace lt
