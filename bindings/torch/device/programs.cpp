// The ops in torch.ops.lazytensor: the end of a step, and the programs behind torch.compile.
//
// A program is captured from ops on this device, and replayed on the memory of CPU or CUDA tensors.
// Its results are whole storages, so outputs that are views of one another, or of an input, stay
// so.
#include "device/borrow.h"
#include "device/storage.h"

#include <ATen/DLConvertor.h>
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
  std::vector<FrozenInput> frozen;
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

// The last two arguments list the inputs to freeze.
int64_t end_capture(at::TensorList stand_ins, at::TensorList outputs, c10::IntArrayRef by_version,
                    c10::IntArrayRef by_contents) {
  auto program = std::make_shared<Program>();
  for (int64_t input : by_version)
    program->frozen.push_back({size_t(input), ChangeCheck::VERSION});
  for (int64_t input : by_contents)
    program->frozen.push_back({size_t(input), ChangeCheck::VERSION_AND_CONTENTS});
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

bool fits(const Program &program, const Inputs &inputs) {
  if (inputs.size() != program.inputs.size()) return false;
  for (size_t i = 0; i < inputs.size(); i++)
    if (!program.inputs[i].describes(inputs[i])) return false;
  return true;
}

// Gives false and no outputs if the program was captured for other layouts. The caller keeps the
// inputs alive.
std::tuple<bool, std::vector<at::Tensor>> run(int64_t number, Inputs inputs) {
  std::shared_ptr<const Program> program = programs.find(number);
  if (!fits(*program, inputs)) return {};
  size_t input_count = inputs.size();
  Scope scope;
  BorrowedInputs borrowed(inputs, program->frozen, program->place);
  std::vector<at::Tensor> outputs;
  for (const Output &output : program->outputs)
    outputs.push_back(output.storage < input_count ? view_of_input(output, inputs[output.storage])
                                                   : at::Tensor());
  // Dropping hundreds of references is cheap only while the tensors are in the processor's cache.
  inputs.clear();
  std::vector<lt_tensor *> results(program->result_count);
  if (lt_program_run(program->handle.get(), LIST(borrowed.handles()), LIST(results)))
    raise_failure();
  // Nothing may still read the inputs when this returns.
  if (lt_wait() != LT_OK) raise_failure();
  std::vector<c10::Storage> storages;
  for (lt_tensor *result : results)
    storages.push_back(to_storage(result));
  for (size_t i = 0; i < outputs.size(); i++)
    if (const Output &output = program->outputs[i]; output.storage >= input_count)
      outputs[i] = view_of_result(output, storages[output.storage - input_count]);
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
  library.def("thaw", [](at::TensorList tensors) { std::ranges::for_each(tensors, thaw); });
  library.def("release", [](int64_t number) { programs.remove(number); });
}

} // namespace lt
