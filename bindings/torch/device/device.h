// There is one device, the library's default. Loading this extension only puts kernels on
// PyTorch's PrivateUse1 key, which is all that torch.compile needs. The process has one more
// device from the moment that lazytensor.torch announces it.
#pragma once

#include "device/storage.h"

namespace lt {

inline const c10::Device THE_DEVICE(DEVICE_TYPE, 0);

// 0 until the device is announced.
c10::DeviceIndex device_count();

} // namespace lt
