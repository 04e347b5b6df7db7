// Views. They only change a tensor's strides, so the CPU's kernels serve.
//
// view() also takes whatever it would if results were row-major, since that is how they are held.
#include "device/storage.h"

#include <ATen/InferSize.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/TensorConversions.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <ATen/ops/view_ops.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

namespace lt {
namespace {

bool strides_allow(const at::Tensor &tensor, c10::IntArrayRef shape) {
  return tensor.is_contiguous() ||
         at::detail::computeStride(tensor.sizes(), tensor.strides(),
                                   at::infer_size_dv(shape, tensor.numel()));
}

at::Tensor as_row_major(const at::Tensor &tensor) {
  at::Tensor alias = record([&] { return row_major_alias(tensor); });
  return alias.defined() ? alias : tensor;
}

at::Tensor view(const at::Tensor &tensor, c10::IntArrayRef shape) {
  return at::native::view(strides_allow(tensor, shape) ? tensor : as_row_major(tensor), shape);
}

at::Tensor view_as_dtype(const at::Tensor &tensor, c10::ScalarType type) {
  bool is_allowed = tensor.dim() == 0 || tensor.stride(-1) == 1 ||
                    c10::elementSize(type) == size_t(tensor.itemsize());
  return at::native::view_dtype(is_allowed ? tensor : as_row_major(tensor), type);
}

// Autograd finds a view in its base by their strides, unless it is told to replay the view.
at::Tensor view_for_autograd(c10::DispatchKeySet keys, const at::Tensor &tensor,
                             c10::SymIntArrayRef shape) {
  c10::AutogradState &state = c10::AutogradState::get_tls_state();
  bool replayed = state.get_view_replay_enabled();
  auto restore = c10::make_scope_exit([&] { state.set_view_replay_enabled(replayed); });
  bool is_plain = !tensor.key_set().has(c10::DispatchKey::Python) &&
                  !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  auto sizes = c10::asIntArrayRefSlowOpt(shape);
  if (is_plain && sizes && !strides_allow(tensor, *sizes)) state.set_view_replay_enabled(true);
  // Every autograd key but this device's has PyTorch's own kernel.
  keys = (keys & c10::after_autograd_keyset).add(c10::DispatchKey::AutogradOther);
  return at::_ops::view::redispatch(keys, tensor, shape);
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  library.impl("view", TORCH_FN(view));
  library.impl("view.dtype", TORCH_FN(view_as_dtype));
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("view", TORCH_FN(view_for_autograd));
}

} // namespace lt
