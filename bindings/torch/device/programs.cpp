// The ops in torch.ops.lazytensor: the end of a step, and the programs behind torch.compile.
//
// A program is captured from ops on this device, and replayed on the memory of CPU or CUDA tensors.
// Its results are whole storages, so outputs that are views of one another, or of an input, stay
// so.
#include "device/transfer.h"

#include <ATen/DLConvertor.h>
#include <ATen/EmptyTensor.h>
#include <torch/library.h>

#include <map>

namespace lt {
namespace {

struct TensorLayout {
  c10::ScalarType type;
  Ints sizes, strides;

  explicit TensorLayout(const at::Tensor &tensor)
      : type(tensor.scalar_type()), sizes(tensor.sizes().vec()), strides(tensor.strides().vec()) {}

  bool describes(const at::Tensor &tensor) const {
    return type == tensor.scalar_type() && tensor.sizes() == c10::IntArrayRef(sizes) &&
           tensor.strides() == c10::IntArrayRef(strides);
  }
};

struct Output {
  TensorLayout layout;
  int64_t offset;
  size_t storage; // counting the inputs first, and then the program's results
};

struct Program {
  std::vector<TensorLayout> inputs;
  std::vector<Output> outputs;
  size_t result_count = 0;
  lt_device *place = device;
  std::unique_ptr<lt_program, void (*)(lt_program *)> handle{nullptr, lt_program_release};
};

class Scope {
public:
  Scope() {
    if (lt_scope_begin() != LT_OK) raise_failure();
  }
  ~Scope() {
    lt_scope_end();
  }
};

// Python holds programs by number.
class Programs {
public:
  int64_t add(std::shared_ptr<const Program> program) {
    std::lock_guard lock(mutex_);
    programs_[++last_] = std::move(program);
    return last_;
  }
  std::shared_ptr<const Program> find(int64_t number) {
    std::lock_guard lock(mutex_);
    return programs_.at(number);
  }
  void remove(int64_t number) {
    std::lock_guard lock(mutex_);
    programs_.erase(number);
  }

private:
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<const Program>> programs_;
  int64_t last_ = 0;
};

Programs &programs = *new Programs;

// The memory from a tensor's first element to its last. It is in use only during the call,
// and is copied only if it is not aligned.
lt_tensor *borrow(const at::Tensor &tensor, lt_device *place) {
  TORCH_CHECK(!tensor.is_conj() && !tensor.is_neg(), "an input has a conjugate or negative bit");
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

void use_device_of(at::TensorList inputs) {
  device = lt_device_get(inputs.empty() ? "cpu" : inputs[0].device().str().c_str());
  if (!device) raise_failure();
}

// Tensors of this device that are laid out as the inputs are. With `captures`, they are stand-ins.
// Until `leave`, new tensors go where the inputs are.
std::vector<at::Tensor> enter(at::TensorList inputs, bool captures) {
  use_device_of(inputs);
  return record([&] {
    std::vector<lt_tensor *> borrowed, stand_ins(inputs.size());
    for (const at::Tensor &input : inputs)
      borrowed.push_back(Value(borrow(input, device)));
    if (captures) check(lt_capture_begin(LIST(borrowed), stand_ins.data()));
    std::vector<at::Tensor> tensors;
    for (size_t i = 0; i < inputs.size(); i++) {
      tensors.emplace_back(wrap(captures ? stand_ins[i] : borrowed[i]));
      set_layout(tensors.back(), inputs[i].sizes(), inputs[i].strides());
    }
    return tensors;
  });
}

void leave() {
  lt_capture_cancel();
  device = nullptr;
}

int64_t end_capture(at::TensorList stand_ins, at::TensorList outputs) {
  auto program = std::make_shared<Program>();
  std::map<const c10::StorageImpl *, size_t> storages;
  for (const at::Tensor &stand_in : stand_ins) {
    storages.emplace(stand_in.storage().unsafeGetStorageImpl(), program->inputs.size());
    program->inputs.emplace_back(stand_in);
  }
  record([&] {
    std::vector<lt_tensor *> results;
    for (const at::Tensor &output : outputs) {
      auto [found, is_new] = storages.emplace(output.storage().unsafeGetStorageImpl(),
                                              stand_ins.size() + results.size());
      if (is_new) results.push_back(read_storage(output));
      program->outputs.push_back({TensorLayout(output), output.storage_offset(), found->second});
    }
    program->result_count = results.size();
    program->handle.reset(lt_capture_end(LIST(results)));
    if (!program->handle) throw Failure();
  });
  return programs.add(program);
}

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
          c10::DataPtr(data, exported, delete_export, owner)};
}

at::Tensor view_of_result(const Output &output, c10::Storage storage) {
  c10::DispatchKey key = c10::computeDispatchKey(std::nullopt, std::nullopt, storage.device());
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(key), c10::scalarTypeToTypeMeta(output.layout.type));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(output.layout.sizes, output.layout.strides,
                                                      output.offset);
  return tensor;
}

at::Tensor view_of_input(const Output &output, const at::Tensor &input) {
  if (output.offset == 0 && output.layout.describes(input)) return input;
  if (output.layout.type != input.scalar_type()) {
    at::Tensor view = view_of_result(output, input.storage());
    int64_t skipped = input.storage_offset() * input.element_size() / view.element_size();
    view.unsafeGetTensorImpl()->set_storage_offset(skipped + output.offset);
    return view;
  }
  return input.as_strided(output.layout.sizes, output.layout.strides,
                          input.storage_offset() + output.offset);
}

// Gives false and no outputs if the program was captured for other layouts.
std::tuple<bool, std::vector<at::Tensor>> run(int64_t number, at::TensorList inputs) {
  std::shared_ptr<const Program> program = programs.find(number);
  if (!std::ranges::equal(program->inputs, inputs, &TensorLayout::describes)) return {};
  Scope scope;
  std::vector<lt_tensor *> borrowed, results(program->result_count);
  for (const at::Tensor &input : inputs)
    borrowed.push_back(borrow(input, program->place));
  if (lt_program_run(program->handle.get(), LIST(borrowed), LIST(results))) raise_failure();
  // Nothing may still read the inputs when this returns.
  if (lt_wait() != LT_OK) raise_failure();
  std::vector<c10::Storage> storages;
  for (lt_tensor *result : results)
    storages.push_back(to_storage(result));
  std::vector<at::Tensor> outputs;
  for (const Output &output : program->outputs)
    outputs.push_back(output.storage < inputs.size()
                          ? view_of_input(output, inputs[output.storage])
                          : view_of_result(output, storages[output.storage - inputs.size()]));
  return {true, std::move(outputs)};
}

// Starts computing these tensors as one graph.
void start(at::TensorList tensors) {
  record([&] {
    std::vector<lt_tensor *> storages;
    for (const at::Tensor &tensor : tensors)
      storages.push_back(read_storage(tensor));
    check(lt_eval(LIST(storages)));
  });
}

} // namespace

TORCH_LIBRARY(lazytensor, library) {
  library.def("sync", [] { record(start_all); });
  library.def("start", start);
  library.def("enter", enter);
  library.def("end_capture", end_capture);
  library.def("leave", leave);
  library.def("run", run);
  library.def("release", [](int64_t number) { programs.remove(number); });
}

} // namespace lt
