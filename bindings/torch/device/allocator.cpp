// The allocator that PyTorch sees, and its figures for the device's memory.
#include "device/storage.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>

namespace lt {
namespace {

struct CellAllocator : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t) override {
    return allocate_cell();
  }

  void copy_data(void *, const void *, size_t) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "a storage on the lt device has no address to copy from");
  }

  bool initialized() override {
    return true;
  }

  void emptyCache(c10::MempoolId_t) override {
    if (lt_device_trim(device) != LT_OK) raise_failure();
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override {
    c10::CachingDeviceAllocator::DeviceStats stats;
    auto &allocated = stats.allocated_bytes[0], &reserved = stats.reserved_bytes[0];
    allocated.current = lt_device_query(device, LT_DEVICE_MEMORY_LIVE);
    allocated.peak = lt_device_query(device, LT_DEVICE_MEMORY_PEAK);
    reserved.current = allocated.current + lt_device_query(device, LT_DEVICE_MEMORY_CACHED);
    reserved.peak = std::max(reserved.current, allocated.peak);
    return stats;
  }

  void resetPeakStats(c10::DeviceIndex) override {
    lt_metrics_clear();
  }

  // There is one stream, and nothing is accumulated.
  void recordStream(const c10::DataPtr &, c10::Stream) override {}
  void resetAccumulatedStats(c10::DeviceIndex) override {}
};

} // namespace

c10::Allocator *device_allocator() {
  static c10::Allocator *allocator = new CellAllocator;
  return allocator;
}

} // namespace lt
