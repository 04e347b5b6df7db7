// PyTorch's tensors on this device. Each is a plain strided tensor, whose storage points to a Cell
// in place of memory. So views, aliasing and resizing are PyTorch's own, and cost the library
// nothing until an op reads or writes through them.
#pragma once

#include "device/errors.h"
#include "device/reordering.h"
#include "lowerings/indices.h"

#include <ATen/core/TensorBase.h>

#include <mutex>

namespace lt {

constexpr c10::DeviceType DEVICE_TYPE = c10::DeviceType::PrivateUse1;

inline bool is_on_device(const at::TensorBase &tensor) {
  return tensor.device().type() == DEVICE_TYPE;
}

// Held around every use of the functions below. It keeps other threads away from the cells, and
// owns the handles that are made meanwhile.
class Recording {
public:
  Recording();
  ~Recording();

private:
  std::unique_lock<std::recursive_mutex> lock_;
};

// Runs `work` under a Recording, and turns what it throws into PyTorch's errors.
auto record(auto work) {
  Recording recording;
  try {
    return work();
  } catch (const Failure &) {
    raise_failure();
  } catch (const Unsupported &) {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "the lt device does not have this dtype");
  }
}

// Throws Unsupported for a type that the library lacks.
lt_dtype to_dtype(c10::ScalarType type);
c10::ScalarType to_scalar_type(lt_dtype dtype);

c10::Allocator *device_allocator();

// What a new storage points to. It takes no memory until it is used.
c10::DataPtr allocate_cell();

// The whole of a tensor's storage, in the order of its memory and in the tensor's dtype.
Value read_storage(const at::TensorBase &tensor);

// The tensor's elements, with their origin. Neither looks at the conjugate and negative bits.
Value read(const at::TensorBase &tensor);

// Null unless the values came from the host.
Origin *origin_of(const at::TensorBase &tensor);

// `values` are broadcast and cast. They have `bounds` if they came from the host. What was read
// from the storage before must not be used again.
void write(const at::TensorBase &tensor, Value values, std::optional<Bounds> bounds = {});

// A new tensor with these dense strides, or else contiguous. Nothing else may share the storage of
// `values`.
at::TensorBase wrap(Value values, c10::IntArrayRef strides = {}, std::optional<Bounds> bounds = {});

// Lets a new tensor keep row-major values as they are, whatever its strides.
void allow_reordering(const at::TensorBase &tensor);

// The same elements as they lie in the row-major form of a reordered storage, through a second
// storage that shares the values. Undefined for any other tensor, or if strides cannot say it.
at::TensorBase row_major_alias(const at::TensorBase &tensor);

// Keeps the elements that fit.
void resize_storage(const c10::Storage &storage, size_t bytes);

// Sets the layout, contiguous if there are no strides, and grows the storage if it is too small.
void set_layout(const at::TensorBase &tensor, c10::IntArrayRef sizes,
                c10::IntArrayRef strides = {});

// Starts computing every live tensor, whichever thread made it: backward passes have their own.
void start_all();

} // namespace lt
