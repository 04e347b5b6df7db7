/* What holds for every NVIDIA GPU that the driver takes. */
#pragma once

enum {
  NVIDIA_WARP_SIZE = 32,
  NVIDIA_MAX_GROUP_SIZE = 1024,
  NVIDIA_MAX_ARGUMENT_BYTES = 4096,
  NVIDIA_PRIVATE_BYTES = 512 << 10,
};
