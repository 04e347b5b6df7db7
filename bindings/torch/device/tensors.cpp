// The ops that make, resize and copy tensors, from which PyTorch builds the rest.
#include "device/origins.h"
#include "device/steps.h"
#include "device/transfer.h"

#include <ATen/DLConvertor.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/from_blob.h>
#include <torch/library.h>

namespace lt {

Value to_value(const c10::Scalar &number) {
  if (number.isFloatingPoint()) return number.toDouble();
  if (number.isBoolean()) return lt_scalar_bool(number.toBool());
  if (number.isComplex())
    return lt_scalar_complex(number.toComplexDouble().real(), number.toComplexDouble().imag());
  return number.type() == c10::kUInt64 ? Value(lt_scalar_u64(number.toUInt64())) : number.toLong();
}

Value upload(const at::Tensor &tensor) {
  if (!tensor.is_contiguous() && tensor.is_non_overlapping_and_dense()) {
    Value memory = upload(tensor.permute(order_of(tensor.strides())));
    return lt_as_strided(memory, LIST(tensor.sizes()), LIST(tensor.strides()), 0);
  }
  Ints strides = tensor.strides().vec();
  for (int64_t &stride : strides)
    stride *= int64_t(tensor.itemsize());
  return lt_from_host_strided(tensor.const_data_ptr(), to_dtype(tensor.scalar_type()),
                              tensor.sizes().data(), LIST(strides), false, device);
}

at::Tensor unexpanded(const at::Tensor &tensor) {
  at::Tensor view = tensor;
  for (int64_t axis = 0; axis < tensor.dim(); axis++)
    if (tensor.stride(axis) == 0 && tensor.size(axis) > 1) view = view.narrow(axis, 0, 1);
  return view;
}

namespace {

const c10::DispatchKeySet DEVICE_KEYS(c10::DispatchKey::PrivateUse1);

c10::ScalarType checked_type(std::optional<c10::ScalarType> type,
                             std::optional<c10::Device> place) {
  TORCH_CHECK(!place || place->index() <= 0, "there is only one lt device, and no ", *place);
  return c10::dtype_or_default(type);
}

at::Tensor empty(c10::IntArrayRef sizes, std::optional<c10::ScalarType> type,
                 std::optional<c10::Layout>, std::optional<c10::Device> place, std::optional<bool>,
                 std::optional<c10::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, device_allocator(), DEVICE_KEYS,
                                   checked_type(type, place), format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                         std::optional<c10::ScalarType> type, std::optional<c10::Layout>,
                         std::optional<c10::Device> place, std::optional<bool>) {
  at::Tensor tensor = at::detail::empty_strided_generic(sizes, strides, device_allocator(),
                                                        DEVICE_KEYS, checked_type(type, place));
  allow_reordering(tensor);
  return tensor;
}

const at::Tensor &resize(const at::Tensor &tensor, c10::IntArrayRef sizes,
                         std::optional<c10::MemoryFormat> format) {
  if (sizes != tensor.sizes()) record([&] { set_layout(tensor, sizes); });
  if (format) tensor.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return tensor;
}

at::Tensor &set_storage(at::Tensor &tensor, c10::Storage storage, int64_t offset,
                        c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  at::native::checkSetStorage(tensor, std::move(storage), offset, sizes, strides, false);
  tensor.unsafeGetTensorImpl()->set_storage_offset(offset);
  record([&] { set_layout(tensor, sizes, strides); });
  return tensor;
}

at::Tensor &set_no_storage(at::Tensor &tensor) {
  return set_storage(tensor, {c10::Storage::use_byte_size_t(), 0, device_allocator(), true}, 0, {0},
                     {});
}

// The values of `source`, as the elements of `destination` must hold them.
Value values_for(const at::Tensor &destination, const at::Tensor &source) {
  Value values = is_on_device(source) ? read(source) : upload(source);
  if (source.is_conj() != destination.is_conj()) values = lt_conj(values);
  return source.is_neg() != destination.is_neg() ? -values : values;
}

// Keeps what `make` records. A wait for it is then outside the Recording, so that other threads can
// go on.
std::unique_ptr<lt_tensor, void (*)(lt_tensor *)> hold(auto make) {
  return {record([&] { return lt_retain(make()); }), lt_release};
}

void download(const at::Tensor &destination, const at::Tensor &source) {
  auto values = hold([&] {
    end_step_before_read();
    return values_for(destination, source);
  });
  if (lt_to_host(values.get(), destination.mutable_data_ptr(), destination.nbytes()))
    raise_failure();
}

at::Tensor to_cpu(const at::Tensor &source) {
  at::Tensor host = at::detail::empty_cpu(source.sizes(), source.scalar_type());
  download(host, source);
  return host;
}

at::Tensor copy_from(const at::Tensor &source, const at::Tensor &destination, bool) {
  if (is_on_device(destination)) {
    at::assert_no_internal_overlap(destination);
    at::assert_no_partial_overlap(destination, source);
    if (!at::is_expandable_to(source.sizes(), destination.sizes())) {
      auto shape = at::infer_size_dimvector(destination.sizes(), source.sizes());
      TORCH_CHECK(false, "output with shape ", destination.sizes(),
                  " doesn't match the broadcast shape ", shape);
    }
    at::Tensor from = is_on_device(source) ? source : source.cpu();
    Label label("aten::copy_");
    record([&] { write(destination, values_for(destination, from), bounds_of(from)); });
  } else if (destination.is_cpu() && destination.is_contiguous() &&
             destination.sizes() == source.sizes() && destination.dtype() == source.dtype()) {
    download(destination, source);
  } else {
    destination.copy_(to_cpu(source));
  }
  return destination;
}

at::Tensor &copy(at::Tensor &destination, const at::Tensor &source, bool) {
  copy_from(source, destination, false);
  return destination;
}

at::Tensor copy_from_and_resize(const at::Tensor &source, const at::Tensor &destination) {
  if (source.sizes() != destination.sizes()) {
    destination.resize_(source.sizes());
    if (source.is_non_overlapping_and_dense())
      destination.unsafeGetTensorImpl()->set_sizes_and_strides(source.sizes(), source.strides());
  }
  return copy_from(source, destination, false);
}

// A CPU tensor on the same memory. Undefined if that is a GPU's, or a copy costs little.
at::Tensor lend(const at::Tensor &tensor) {
  constexpr size_t FEWEST_BYTES = 1 << 18;
  if (!is_on_device(tensor) || tensor.nbytes() < FEWEST_BYTES || tensor.is_conj() ||
      tensor.is_neg())
    return {};
  auto values = hold([&] { return read(tensor); });
  DLManagedTensorVersioned *exported = lt_to_dlpack(values.get(), LT_COPY_IF_NEEDED);
  if (!exported) raise_failure();
  const DLTensor &memory = exported->dl_tensor;
  at::Tensor lent = at::from_blob(
      memory.data, tensor.sizes(), c10::IntArrayRef(memory.strides, memory.ndim),
      [exported](void *) { exported->deleter(exported); }, at::dtype(tensor.dtype()));
  return memory.device.device_type == kDLCPU ? lent : at::Tensor();
}

// The operands of a fallback keep their strides, gaps included. Results' strides follow those, and
// some gradients, as that of det, assume that the forward pass saw what they see.
std::vector<at::Tensor> operands_to_cpu(at::TensorList tensors) {
  std::vector<at::Tensor> copies;
  for (const at::Tensor &tensor : tensors) {
    at::Tensor view = unexpanded(tensor), copy = lends_operands ? lend(view) : at::Tensor();
    if (!copy.defined()) copy = view.cpu();
    if (copy.strides() != view.strides())
      copy = copy.new_empty_strided(view.sizes(), view.strides()).copy_(copy);
    copies.push_back(copy.sizes() == tensor.sizes() ? copy : copy.expand(tensor.sizes()));
  }
  return copies;
}

c10::Scalar item(const at::Tensor &tensor) {
  return to_cpu(tensor).item();
}

// Unless it may set `data`, Module.to() makes new parameters, and so unties those that were shared.
bool can_exchange_data(const at::Tensor &a, const at::Tensor &b) {
  auto is_plain = [](const at::Tensor &tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) &&
           (tensor.is_cpu() || is_on_device(tensor));
  };
  return is_plain(a) && is_plain(b);
}

// The CPU's kernels for these touch only sizes, strides and storages, or just call other ops.
constexpr const char *PORTABLE_OPS[] = {"unfold",
                                        "view_as_real",
                                        "view_as_complex",
                                        "is_set_to",
                                        "set_.source_Storage",
                                        "set_.source_Tensor",
                                        "_transformer_encoder_layer_fwd"};

void as_on_cpu(const c10::OperatorHandle &op, c10::Stack *stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("set_", set_no_storage);
  library.impl("set_.source_Storage_storage_offset", set_storage);
  library.impl("copy_", copy);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  library.impl("_to_cpu", operands_to_cpu);
  library.impl("_local_scalar_dense", item);
  library.impl("_has_compatible_shallow_copy_type", can_exchange_data);
  for (const char *name : PORTABLE_OPS)
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<as_on_cpu>());
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("_has_compatible_shallow_copy_type", can_exchange_data);
}

} // namespace lt
