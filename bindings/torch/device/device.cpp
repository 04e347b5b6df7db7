// Announces the device: gives PyTorch the hooks of an accelerator, and autograd a thread for it.
#include "device/device.h"

#include "device/generator.h"
#include "device/pinned_memory.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/library.h>

namespace lt {
namespace {

std::atomic<bool> is_announced;

struct Hooks : at::PrivateUse1HooksInterface {
  bool isBuilt() const override {
    return true;
  }
  bool isAvailable() const override {
    return true;
  }
  bool hasPrimaryContext(c10::DeviceIndex) const override {
    return true;
  }
  c10::DeviceIndex deviceCount() const override {
    return 1;
  }
  const at::Generator &getDefaultGenerator(c10::DeviceIndex) const override {
    return default_generator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return new_generator();
  }
  c10::Allocator *getPinnedMemoryAllocator() const override {
    return pinned_allocator();
  }
  bool isPinnedPtr(const void *address) const override {
    return is_pinned(address);
  }
  void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override {
    record([&] { resize_storage(storage, bytes); });
  }
};

// Autograd counts devices once, in the first backward pass, and starts a thread for each index. If
// it found none then, it has to count again. Only a derived class may name these members.
struct LateDevice : torch::autograd::Engine {
  static void introduce_to(Engine &engine) {
    bool has_counted = engine.*&LateDevice::thread_pool_shared_ != nullptr;
    if (has_counted && (engine.*&LateDevice::device_ready_queues_).empty())
      (engine.*&LateDevice::start_device_threads)();
  }
};

void announce() {
  if (is_announced.exchange(true)) return;
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  at::setHostAllocator(DEVICE_TYPE, pinned_allocator());
  LateDevice::introduce_to(torch::autograd::Engine::get_default_engine());
}

} // namespace

c10::DeviceIndex device_count() {
  return is_announced ? 1 : 0;
}

TORCH_LIBRARY_FRAGMENT(lazytensor, library) {
  library.def("announce_device", announce);
}

} // namespace lt
