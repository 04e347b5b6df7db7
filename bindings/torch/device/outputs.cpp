// Rebuilds a graph's outputs on the storages of its inputs and results.
#include "device/outputs.h"

#include "device/storage.h"

#include <ATen/DLConvertor.h>

#include <map>

namespace lt {
namespace {

void delete_export(void *context) {
  auto *exported = static_cast<DLManagedTensorVersioned *>(context);
  exported->deleter(exported);
}

// Waits for a result, and hands its memory to PyTorch.
c10::Storage to_storage(lt_tensor *result) {
  DLManagedTensorVersioned *exported = lt_to_dlpack(result, LT_COPY_IF_NEEDED);
  if (!exported) raise_failure();
  char *data = static_cast<char *>(exported->dl_tensor.data) + exported->dl_tensor.byte_offset;
  DLDevice place = exported->dl_tensor.device;
  c10::Device owner = place.device_type == kDLCUDA
                          ? c10::Device(c10::kCUDA, c10::DeviceIndex(place.device_id))
                          : c10::Device(c10::kCPU);
  size_t bytes = lt_tensor_size(result) * lt_dtype_size(lt_tensor_dtype(result));
  return {c10::Storage::use_byte_size_t(), bytes,
          c10::DataPtr(data, exported, delete_export, owner), c10::GetAllocator(owner.type()),
          true};
}

at::Tensor view_of(c10::Storage storage, const TensorLayout &layout, int64_t offset) {
  c10::DispatchKey key = c10::computeDispatchKey(std::nullopt, std::nullopt, storage.device());
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(key), c10::scalarTypeToTypeMeta(layout.type));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes, layout.strides, offset);
  tensor._set_conj(layout.is_conj);
  tensor._set_neg(layout.is_neg);
  return tensor;
}

at::Tensor with_bits(at::Tensor tensor, bool is_conj, bool is_neg) {
  if (tensor.is_conj() != is_conj) tensor = tensor._conj();
  return tensor.is_neg() == is_neg ? tensor : tensor._neg_view();
}

// A stand-in's storage starts at the input's first element.
at::Tensor view_of(const at::Tensor &input, const TensorLayout &layout, int64_t offset) {
  if (offset == 0 && layout.describes(input)) return input;
  int64_t skipped =
      input.storage_offset() * input.element_size() / int64_t(elementSize(layout.type));
  bool is_plain = !input.is_conj() && !input.is_neg() && !layout.is_conj && !layout.is_neg;
  if (is_plain && layout.type == input.scalar_type())
    return input.as_strided(layout.sizes, layout.strides, skipped + offset);
  if (is_plain || (layout.type != input.scalar_type() &&
                   layout.type != c10::toRealValueType(input.scalar_type())))
    return view_of(input.storage(), layout, skipped + offset);
  // AOTAutograd replays these steps on the input. Without them it would lose the two bits.
  at::Tensor view = with_bits(input.detach(), false, false);
  if (layout.type != input.scalar_type()) view = at::view_as_real(view);
  return with_bits(view.as_strided(layout.sizes, layout.strides, skipped + offset), layout.is_conj,
                   layout.is_neg);
}

} // namespace

std::vector<lt_tensor *> Outputs::locate(at::TensorList stand_ins, at::TensorList outputs) {
  std::map<const c10::StorageImpl *, size_t> storages;
  for (const at::Tensor &stand_in : stand_ins)
    storages.emplace(stand_in.storage().unsafeGetStorageImpl(), input_count_++);
  std::vector<lt_tensor *> results;
  for (const at::Tensor &output : outputs) {
    auto [found, is_new] =
        storages.emplace(output.storage().unsafeGetStorageImpl(), input_count_ + results.size());
    if (is_new) results.push_back(read_storage(output));
    places_.push_back({TensorLayout(output), output.storage_offset(), found->second});
  }
  result_count_ = results.size();
  return results;
}

std::vector<at::Tensor> Outputs::views_of_inputs(const Inputs &inputs) const {
  std::vector<at::Tensor> outputs;
  for (const Place &place : places_)
    outputs.push_back(place.storage < input_count_
                          ? view_of(inputs.get(place.storage), place.layout, place.offset)
                          : at::Tensor());
  return outputs;
}

void Outputs::add_results(c10::ArrayRef<lt_tensor *> results,
                          std::vector<at::Tensor> &outputs) const {
  std::vector<c10::Storage> storages;
  for (lt_tensor *result : results)
    storages.push_back(to_storage(result));
  for (size_t i = 0; i < outputs.size(); i++)
    if (const Place &place = places_[i]; place.storage >= input_count_)
      outputs[i] = view_of(storages[place.storage - input_count_], place.layout, place.offset);
}

} // namespace lt
