/* The driver's objects, as device kinds see them. A Level Zero handle is a pointer to one.
 *
 * As the specification allows, NULL handles and pointers are left to the validation layer. */
#pragma once

#include "driver/binary.h"
#include "extension/cpu_extension.h"
#include "support/error.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Backend Backend;
typedef struct _ze_device_handle_t Device;
typedef struct _ze_context_handle_t Context;
typedef struct _ze_module_handle_t Module;
typedef struct _ze_kernel_handle_t Kernel;
typedef struct _ze_event_pool_handle_t EventPool;
typedef struct _ze_event_handle_t Event;
typedef struct _ze_fence_handle_t Fence;
typedef struct _ze_command_list_handle_t CommandList;
typedef struct _ze_command_queue_handle_t CommandQueue;
typedef struct _ze_module_build_log_handle_t BuildLog;

/* Devices are filled in by their backend, and are never freed. */
struct _ze_device_handle_t {
  const Backend *backend;
  ze_device_properties_t properties;
  ze_device_compute_properties_t compute;
  ze_device_module_properties_t module;
  uint64_t memory_bytes;
  uint64_t cache_bytes;                /* of the last level */
  uint64_t private_bytes;              /* the most that one work-item may use */
  const char *code_identity;           /* a native binary loads only where this is the same, */
  const char *const *level_identities; /* or one of the first few of these. NULL, or by CpuLevel */
  int loadable_levels;
  bool pins_host_memory;    /* it can reach only host memory that it allocated itself */
  bool takes_host_pointers; /* a kernel can use any memory of the process */
};

struct _ze_context_handle_t {
  Device *device; /* the one of its devices that allocates its host memory */
  _Atomic bool is_lost;
  char fault[ERROR_MESSAGE_CAPACITY]; /* what work in flight did wrong; fixed once it is lost */
};

typedef struct Allocation {
  Context *context;
  Device *device;
  ze_memory_type_t type;
  size_t bytes;
  uint64_t id;
  char *address; /* what the application sees */
  void *native;  /* the backend's */
} Allocation;

struct _ze_module_handle_t {
  Context *context;
  Device *device;
  Binary binary;
  bool is_loaded;
  _Atomic uint32_t users; /* commands in flight; it cannot be destroyed under them */
  void *native;           /* the backend's */
};

typedef struct GivenArgument {
  uint32_t size;   /* 0 until it is set */
  uint32_t offset; /* of its value in the block, or ARGUMENT_HAS_NO_VALUE for local memory */
} GivenArgument;

#define ARGUMENT_HAS_NO_VALUE UINT32_MAX

/* The arguments of a launch are one block, laid out as `info` says. */
struct _ze_kernel_handle_t {
  Module *module;
  const KernelInfo *info;
  char *arguments;
  uint32_t unset_count;
  uint32_t group_size[3];
  uint32_t local_bytes; /* its own, and that of its local arguments */
  ze_kernel_indirect_access_flags_t indirect_access;
  uint32_t argument_count;
  GivenArgument given[];
};

struct _ze_event_pool_handle_t {
  Context *context;
  ze_event_pool_desc_t description;
};

struct _ze_event_handle_t {
  Context *context;
  bool is_host_visible;
  bool has_host_scope; /* its signal makes earlier writes visible to the host */
  _Atomic bool is_signalled;
  _Atomic uint32_t users;      /* commands in flight; it cannot be destroyed under them */
  Device *_Atomic signaller;   /* where a command that signals it was last submitted */
  const Backend *native_owner; /* set by a backend that wants release_event to be called */
  void *native;
};

/* A fence is an event that a barrier signals after the lists of one submission. */
struct _ze_fence_handle_t {
  Event event;
};

/* Where commands are submitted: the inside of a queue or of an immediate list. */
typedef struct Stream {
  Context *context;
  Device *device;
  bool is_synchronous, is_low_priority;
  void *native; /* the backend's */
} Stream;

struct _ze_command_queue_handle_t {
  Stream stream;
};
