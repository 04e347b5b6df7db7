// The device's streams and events. Its work is ordered, so every stream is the same one, and
// nothing ever has to wait for another.
//
// An event is a number, taken when it is recorded. It is complete once the device has finished
// everything that was recorded by then. Recording one does not cut the graph, unless it is timed.
#include "device/device.h"
#include "device/steps.h"

#include <ATen/core/Tensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <chrono>

namespace lt {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  uint64_t number;
  Clock::time_point time;
};

std::atomic<uint64_t> last_recorded, last_complete;

void complete_up_to(uint64_t number) {
  uint64_t known = last_complete;
  while (known < number && !last_complete.compare_exchange_weak(known, number)) {
  }
}

void finish_all() {
  uint64_t number = last_recorded;
  record(end_step);
  if (lt_wait() != LT_OK) raise_failure();
  complete_up_to(number);
}

// This starts the pending work, or a loop that polls would never end.
bool is_all_finished() {
  uint64_t number = last_recorded;
  record(end_step);
  bool is_done;
  if (lt_wait_for(nullptr, 0, &is_done) != LT_OK) raise_failure();
  if (is_done) complete_up_to(number);
  return is_done;
}

// The name of this bit differs between versions of PyTorch.
bool is_timed(c10::EventFlag flag) {
  return uint8_t(flag) & 1;
}

bool is_complete(void *event) {
  return !event || static_cast<Event *>(event)->number <= last_complete;
}

bool has_dtype(c10::ScalarType type) {
  try {
    to_dtype(type);
    return true;
  } catch (const Unsupported &) {
    return false;
  }
}

struct Guard : c10::impl::NoOpDeviceGuardImpl<DEVICE_TYPE> {
  c10::DeviceIndex deviceCount() const noexcept override {
    return device_count();
  }
  c10::Device getDevice() const override {
    return THE_DEVICE;
  }
  // Any index means this device, as each process of a job chooses the one of its rank.
  c10::Device exchangeDevice(c10::Device) const override {
    return THE_DEVICE;
  }
  c10::DeviceCapability getDeviceCapability(c10::Device) const override {
    c10::DeviceCapability capability;
    for (int type = 0; type < c10::NumScalarTypes; type++)
      if (!has_dtype(c10::ScalarType(type)))
        capability.capability_data.capability_bits &= ~(uint64_t(1) << type);
    return capability;
  }

  c10::Stream getStream(c10::Device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, THE_DEVICE);
  }
  c10::Stream getDefaultStream(c10::Device place) const override {
    return getStream(place);
  }
  c10::Stream getNewStream(c10::Device place, int) const override {
    return getStream(place);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device place, bool) const override {
    return getStream(place);
  }
  c10::Stream exchangeStream(c10::Stream) const noexcept override {
    return getStream(THE_DEVICE);
  }
  // Not marked as an override, since older versions of PyTorch do not have it.
  void waitStream(const c10::Stream &, const c10::Stream &) const {}
  bool queryStream(const c10::Stream &) const override {
    return is_all_finished();
  }
  void synchronizeStream(const c10::Stream &) const override {
    finish_all();
  }
  void synchronizeDevice(c10::DeviceIndex) const override {
    finish_all();
  }

  // The library does not tell when work ended, so a timed event waits for it here.
  void record(void **handle, const c10::Stream &, c10::DeviceIndex,
              c10::EventFlag flag) const override {
    if (!*handle) *handle = new Event;
    Event &event = *static_cast<Event *>(*handle);
    event.number = ++last_recorded;
    if (is_timed(flag)) finish_all();
    event.time = Clock::now();
  }
  void destroyEvent(void *event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Event *>(event);
  }
  void block(void *, const c10::Stream &) const override {}
  bool queryEvent(void *event) const override {
    return is_complete(event) || is_all_finished();
  }
  void synchronizeEvent(void *event) const override {
    if (!is_complete(event)) finish_all();
  }
  double elapsedTime(void *start, void *end, c10::DeviceIndex) const override {
    Clock::duration elapsed = static_cast<Event *>(end)->time - static_cast<Event *>(start)->time;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("record_stream", [](at::Tensor &, c10::Stream) {});
}

} // namespace lt
