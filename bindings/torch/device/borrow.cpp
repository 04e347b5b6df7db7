// Borrows the inputs of compiled graphs.
//
// The library keeps packed weights with the borrowed tensor, so a frozen borrow must outlast the
// call. It is stored in the PyTorch tensor's own back-end metadata: all graphs that take that
// tensor share it, and it is freed with the tensor.
#include "device/borrow.h"

#include "device/storage.h"

#include <ATen/DLConvertor.h>
#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <span>

namespace lt {
namespace {

constexpr size_t CACHE_LINE_BYTES = 64;

std::span<const char> bytes_of(const at::Tensor &tensor) {
  return {static_cast<const char *>(tensor.const_data_ptr()),
          at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize())};
}

uint32_t version_of(const at::Tensor &tensor) {
  return tensor.unsafeGetTensorImpl()->version_counter().current_version();
}

class FrozenBorrow final : public c10::BackendMeta {
public:
  ~FrozenBorrow() override {
    drop();
  }

  // An alias, such as `.data` gives, may count its versions apart, so it inherits nothing.
  c10::intrusive_ptr<BackendMeta> clone(const c10::intrusive_ptr<BackendMeta> &) const override {
    return nullptr;
  }

  lt_tensor *get(const at::Tensor &tensor, ChangeCheck check, lt_device *place) {
    if (!is_current(tensor, check)) renew(tensor, check, place);
    return handle_;
  }

  // Starts loading what `get` reads.
  void prefetch() const {
    if (!handle_) return;
    __builtin_prefetch(handle_);
    for (size_t offset = 0; offset < contents_.size(); offset += CACHE_LINE_BYTES) {
      __builtin_prefetch(&contents_[offset]);
      __builtin_prefetch(static_cast<const char *>(data_) + offset);
    }
  }

  void drop() {
    lt_release(std::exchange(handle_, nullptr));
    storage_ = {};
    contents_.clear();
  }

private:
  bool is_current(const at::Tensor &tensor, ChangeCheck check) const {
    return handle_ && version_of(tensor) == version_ && tensor.const_data_ptr() == data_ &&
           (check == ChangeCheck::VERSION || std::ranges::equal(bytes_of(tensor), contents_));
  }

  void renew(const at::Tensor &tensor, ChangeCheck check, lt_device *place) {
    drop();
    lt_tensor *borrowed = borrow(tensor, place);
    if (!borrowed || lt_freeze(borrowed) != LT_OK) raise_failure();
    lt_counter_add("FrozenInputs", 1);
    version_ = version_of(tensor);
    data_ = tensor.const_data_ptr();
    storage_ = tensor.storage();
    if (check == ChangeCheck::VERSION_AND_CONTENTS) {
      std::span<const char> bytes = bytes_of(tensor);
      contents_.assign(bytes.begin(), bytes.end());
    }
    handle_ = lt_retain(borrowed);
  }

  lt_tensor *handle_ = nullptr;
  uint32_t version_ = 0;
  const void *data_ = nullptr;
  c10::Storage storage_; // held so that no other storage can get the same address
  std::vector<char> contents_;
};

// Guards every FrozenBorrow. Never destroyed, since tensors can outlive static objects.
std::mutex &frozen_mutex = *new std::mutex;

FrozenBorrow *frozen_borrow_of(const at::Tensor &tensor) {
  c10::BackendMeta *meta = tensor.unsafeGetTensorImpl()->get_backend_meta();
  return meta && typeid(*meta) == typeid(FrozenBorrow) ? static_cast<FrozenBorrow *>(meta)
                                                       : nullptr;
}

// Null if the tensor cannot be frozen. One that was made in inference mode has no version counter.
FrozenBorrow *attach_frozen_borrow(const at::Tensor &tensor) {
  c10::TensorImpl *impl = tensor.unsafeGetTensorImpl();
  if (!tensor.is_cpu() || !impl->version_counter().enabled()) return nullptr;
  if (!impl->get_backend_meta()) impl->set_backend_meta(c10::make_intrusive<FrozenBorrow>());
  return frozen_borrow_of(tensor);
}

} // namespace

lt_tensor *borrow(const at::Tensor &tensor, lt_device *place) {
  lt_dtype dtype = to_dtype(tensor.scalar_type());
  if (tensor.numel() == 0) return lt_empty(LIST(tensor.sizes()), dtype, place);
  int64_t span = int64_t(at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), 1));
  c10::IntArrayRef shape = tensor.is_contiguous() ? tensor.sizes() : c10::IntArrayRef(span);
  if (tensor.is_cpu() && reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % tensor.itemsize())
    return lt_from_host(tensor.const_data_ptr(), dtype, LIST(shape), place);
  if (tensor.is_cpu())
    return lt_borrow_host(tensor.const_data_ptr(), dtype, shape.data(), nullptr, shape.size(),
                          nullptr, nullptr);
  DLManagedTensorVersioned *shared =
      at::toDLPackVersioned(tensor.is_contiguous() ? tensor : tensor.as_strided({span}, {1}));
  lt_tensor *borrowed = lt_from_dlpack(shared, LT_COPY_NEVER, nullptr);
  if (!borrowed) shared->deleter(shared);
  return borrowed;
}

// Delegating makes the destructor run if a borrow throws.
BorrowedInputs::BorrowedInputs(const Inputs &inputs, c10::ArrayRef<FrozenInput> frozen,
                               lt_device *place)
    : BorrowedInputs(inputs.size()) {
  if (!frozen.empty()) add_frozen(inputs, frozen, place);
  for (size_t i = 0; i < handles_.size(); i++)
    if (!handles_[i]) handles_[i] = lt_retain(borrow(inputs[i], place));
}

BorrowedInputs::~BorrowedInputs() {
  for (const lt_tensor *handle : handles_)
    __builtin_prefetch(handle);
  std::ranges::for_each(handles_, lt_release);
}

// Each call's kernels push all of this out of the cache. In separate passes, the misses overlap.
void BorrowedInputs::add_frozen(const Inputs &inputs, c10::ArrayRef<FrozenInput> frozen,
                                lt_device *place) {
  std::lock_guard lock(frozen_mutex);
  for (const FrozenInput &input : frozen) {
    const at::Tensor &tensor = inputs[input.index];
    __builtin_prefetch(tensor.unsafeGetTensorImpl()->get_backend_meta());
    __builtin_prefetch(tensor.storage().unsafeGetStorageImpl());
  }
  for (const FrozenInput &input : frozen)
    if (const FrozenBorrow *borrowed = frozen_borrow_of(inputs[input.index])) borrowed->prefetch();
  for (const FrozenInput &input : frozen) {
    const at::Tensor &tensor = inputs[input.index];
    if (FrozenBorrow *borrowed = attach_frozen_borrow(tensor))
      handles_[input.index] = lt_retain(borrowed->get(tensor, input.check, place));
  }
}

void thaw(const at::Tensor &tensor) {
  std::lock_guard lock(frozen_mutex);
  if (FrozenBorrow *frozen = frozen_borrow_of(tensor)) frozen->drop();
}

} // namespace lt
