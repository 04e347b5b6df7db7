// The ops in torch.ops.lazytensor: the end of a step, and the programs behind torch.compile.
//
// A program is captured from ops on this device, and replayed on the memory of CPU or CUDA tensors.
#include "device/host_step.h"
#include "device/outputs.h"
#include "device/steps.h"
#include "device/storage.h"

#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <map>

namespace lt {
namespace {

struct Program {
  std::vector<TensorLayout> inputs;
  std::vector<FrozenInput> frozen;
  Outputs outputs;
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
    is_capturing_graph = captures;
    std::vector<at::Tensor> tensors;
    for (size_t i = 0; i < inputs.size(); i++) {
      tensors.emplace_back(wrap(captures ? stand_ins[i] : borrowed[i]));
      set_layout(tensors.back(), inputs[i].sizes(), inputs[i].strides());
      tensors.back()._set_conj(inputs[i].is_conj());
      tensors.back()._set_neg(inputs[i].is_neg());
    }
    return tensors;
  });
}

void leave() {
  lt_capture_cancel();
  is_capturing_graph = false;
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
  for (const at::Tensor &stand_in : stand_ins)
    program->inputs.emplace_back(stand_in);
  record([&] {
    std::vector<lt_tensor *> results = program->outputs.locate(stand_ins, outputs);
    program->handle.reset(lt_capture_end(LIST(results)));
    if (!program->handle) throw Failure();
    lt_program_trim(program->handle.get());
  });
  return programs.add(program);
}

bool fits(const Program &program, const Inputs &inputs) {
  if (inputs.size() != program.inputs.size()) return false;
  for (size_t i = 0; i < inputs.size(); i++)
    if (!program.inputs[i].describes(inputs[i])) return false;
  return true;
}

// Gives false and no outputs if the program was captured for other layouts, or if a host step
// refuses its values. The caller keeps the inputs alive.
std::tuple<bool, std::vector<at::Tensor>> run(int64_t number, Inputs inputs) {
  std::shared_ptr<const Program> program = programs.find(number);
  if (!fits(*program, inputs)) return {};
  Scope scope;
  BorrowedInputs borrowed(inputs, program->frozen, program->place);
  std::vector<at::Tensor> outputs = program->outputs.views_of_inputs(inputs);
  // Dropping hundreds of references is cheap only while the tensors are in the processor's cache.
  inputs.clear();
  std::vector<lt_tensor *> results(program->outputs.result_count());
  lt_status status = lt_program_run(program->handle.get(), LIST(borrowed.handles()), LIST(results));
  if (status == LT_ERROR_ARGUMENT) return {};
  if (status != LT_OK) raise_failure();
  // Nothing may still read the inputs afterwards. lt_wait would also wait for other threads' runs.
  for (lt_tensor *result : results)
    if (bool is_done; lt_wait_for(result, INT64_MAX, &is_done) != LT_OK) raise_failure();
  program->outputs.add_results(results, outputs);
  return {true, std::move(outputs)};
}

// Computes the outputs of a graph that was recorded with no capture.
std::vector<at::Tensor> finish(Inputs inputs, at::TensorList stand_ins, at::TensorList recorded) {
  Outputs places;
  std::vector<lt_tensor *> results;
  auto release = c10::make_scope_exit([&] { std::ranges::for_each(results, lt_release); });
  record([&] {
    results = places.locate(stand_ins, recorded);
    std::ranges::for_each(results, lt_retain);
    check(lt_eval(LIST(results)));
  });
  if (lt_wait() != LT_OK) raise_failure();
  std::vector<at::Tensor> outputs = places.views_of_inputs(inputs);
  places.add_results(results, outputs);
  return outputs;
}

// A new reference to the library's tensor behind one of PyTorch's, for the debugging tools and the
// exporter.
int64_t handle_of(const at::Tensor &tensor) {
  return record([&] { return reinterpret_cast<intptr_t>(lt_retain(read(tensor))); });
}

// The other way round, for the exporter. Writes to it do not reach the library's tensor.
at::Tensor copy_of_handle(int64_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a schema has no pointers
  return record([&] { return at::Tensor(wrap(lt_copy(reinterpret_cast<lt_tensor *>(handle)))); });
}

} // namespace

TORCH_LIBRARY(lazytensor, library) {
  library.def("sync", [] { record(end_step); });
  library.def("note_optimizer_step", [](int64_t last_note) {
    return record([&] { return note_optimizer_step(last_note); });
  });
  library.def("recover", [](const at::Tensor &tensor) {
    record([&] { check(lt_recover(read_storage(tensor))); });
  });
  library.def("finish", finish);
  library.def("handle_of", handle_of);
  library.def("copy_of_handle", copy_of_handle);
  library.def("enter", enter);
  library.def("end_capture", end_capture);
  library.def("leave", leave);
  library.def("run", run);
  library.def("thaw", [](at::TensorList tensors) { std::ranges::for_each(tensors, thaw); });
  library.def("release", [](int64_t number) { programs.remove(number); });
}

} // namespace lt
