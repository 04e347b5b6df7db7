/* lazytensor: lazy tensors and a tensor compiler behind a stable C ABI.
 *
 * An op checks its arguments and records what to compute. The work is fused, compiled and started
 * when a result is read, or by lt_eval or lt_sync. Results are those of running each op at once, in
 * program order. There is nothing to initialise.
 *
 * These rules hold everywhere. A function's comment gives only what departs from them.
 *
 * Ownership. Arguments are borrowed for the call. A returned tensor belongs to the caller, who
 * passes it to lt_release, or to the open scope if there is one.
 *
 * Errors. A function that fails returns NULL or a status other than LT_OK, sets the calling
 * thread's status and message, and changes no tensor. Success leaves the two alone. A function that
 * is given a NULL tensor fails and keeps the earlier error, so one check serves a whole expression.
 * Shapes and dtypes are checked by the call that records an op. Errors of execution, such as an
 * index out of range, come from the read or the wait, and leave unrelated tensors usable.
 *
 * Threads. Any thread may call anything, and release what another made. Many threads may read one
 * tensor. Writing to a tensor while another thread uses it, or a view of it, needs the caller's
 * lock.
 *
 * Devices. A NULL device means the default one. The tensors of one op must be on one device.
 *
 * Shapes. A shape is `rank` extents, and may be NULL if the rank is 0. Strides count elements.
 *
 * Stability. Functions and enum values are only ever added. Option structs begin with their size.
 */
#ifndef LAZYTENSOR_H
#define LAZYTENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LT_API __attribute__((visibility("default")))

/* The most axes that a tensor can have. A complex tensor can have one fewer. */
#define LT_MAX_RANK 16

typedef struct lt_tensor lt_tensor;
typedef struct lt_device lt_device;
typedef struct lt_program lt_program;

typedef enum lt_status {
  LT_OK = 0,
  LT_ERROR_ARGUMENT = 1,     /* a NULL, a value out of its range, a bad setting */
  LT_ERROR_SHAPE = 2,        /* shapes that do not fit together */
  LT_ERROR_DTYPE = 3,        /* a dtype that the op does not take */
  LT_ERROR_INDEX = 4,        /* an index out of range */
  LT_ERROR_AXIS = 5,         /* an axis out of range */
  LT_ERROR_OVERFLOW = 6,     /* a scalar that does not fit its dtype */
  LT_ERROR_LIMIT = 7,        /* past a stated limit on rank or size */
  LT_ERROR_MEMORY = 8,       /* the host or the device has no memory left */
  LT_ERROR_DEVICE = 9,       /* the device or its driver failed */
  LT_ERROR_COMPILE = 10,     /* a kernel could not be built */
  LT_ERROR_STATE = 11,       /* a call that is not allowed at this moment */
  LT_ERROR_UNSUPPORTED = 12, /* a valid request that this device or build cannot serve */
  LT_ERROR_MISMATCH = 13,    /* a program was captured for other arguments */
  LT_ERROR_NAN = 14          /* an op produced a NaN while LT_CHECK_NAN was set */
} lt_status;

typedef enum lt_dtype {
  LT_DTYPE_DEFAULT = 0, /* as an argument: let the op choose */
  LT_BOOL = 1,
  LT_INT8 = 2,
  LT_INT16 = 3,
  LT_INT32 = 4,
  LT_INT64 = 5,
  LT_UINT8 = 6,
  LT_UINT16 = 7,
  LT_UINT32 = 8,
  LT_UINT64 = 9,
  LT_FLOAT16 = 10,
  LT_BFLOAT16 = 11,
  LT_FLOAT32 = 12,
  LT_FLOAT64 = 13,
  LT_COMPLEX64 = 14,
  LT_COMPLEX128 = 15
} lt_dtype;

/* The version of the library that is loaded, such as "0.1.0". */
LT_API const char *lt_version(void);

/* Errors. */

LT_API lt_status lt_last_status(void);

/* Such as "lt_add: cannot broadcast [2,3] with [4]". Never NULL. The thread's next failure replaces
 * the text. */
LT_API const char *lt_last_error(void);

LT_API void lt_clear_error(void);

/* Handles. */

/* Adds a reference, which belongs to the caller even inside a scope. Returns `tensor`. */
LT_API lt_tensor *lt_retain(lt_tensor *tensor);

/* NULL is fine. Views, and results that are still to be computed, keep what they need. */
LT_API void lt_release(lt_tensor *tensor);

/* A scope owns every tensor that is returned to this thread until it ends, so that calls can nest:
 *
 *   lt_scope_begin();
 *   lt_tensor *y = lt_scope_keep(lt_add(lt_multiply(w, x), b));
 *   lt_scope_end();
 *
 * Scopes nest. This thread, and no other, may release a scope's tensor early. */
LT_API lt_status lt_scope_begin(void);

/* Hands a tensor of the innermost scope to the scope around it, or to the caller if there is none.
 * Any other tensor is left as it is. Returns `tensor`. */
LT_API lt_tensor *lt_scope_keep(lt_tensor *tensor);

/* Fails only if no scope is open. */
LT_API lt_status lt_scope_end(void);

/* What a tensor is. None of these computes anything. Given NULL, each returns 0 or NULL. The arrays
 * live until the tensor is released or resized. */

LT_API lt_dtype lt_tensor_dtype(const lt_tensor *tensor);
LT_API size_t lt_tensor_rank(const lt_tensor *tensor);
LT_API const int64_t *lt_tensor_shape(const lt_tensor *tensor);
LT_API int64_t lt_tensor_size(const lt_tensor *tensor); /* the number of elements */

/* Where its elements are in the storage that it shares with its views. */
LT_API const int64_t *lt_tensor_strides(const lt_tensor *tensor);
LT_API int64_t lt_tensor_offset(const lt_tensor *tensor);

/* Whether one is a view of the other, or both are views of a third. */
LT_API bool lt_tensor_shares_storage(const lt_tensor *a, const lt_tensor *b);

/* NULL for a weak scalar. */
LT_API lt_device *lt_tensor_device(const lt_tensor *tensor);

/* Whether computing it has yet to be started. */
LT_API bool lt_tensor_is_pending(const lt_tensor *tensor);

/* Such as "float32". NULL and 0 for what is not a dtype. */
LT_API const char *lt_dtype_name(lt_dtype dtype);
LT_API size_t lt_dtype_size(lt_dtype dtype);

/* Weak scalars. Like a Python number, each takes the dtype and the device of the tensor that it
 * meets. It cannot be written to. Its value is no part of any kernel, so it can change freely. */

LT_API lt_tensor *lt_scalar_bool(bool value);
LT_API lt_tensor *lt_scalar_i64(int64_t value);
LT_API lt_tensor *lt_scalar_u64(uint64_t value);
LT_API lt_tensor *lt_scalar_f64(double value);
LT_API lt_tensor *lt_scalar_complex(double real, double imaginary);

/* The host. A bool is one byte, and a complex number is its real and then its imaginary part. */

/* Copies elements in C order. Any byte that is not 0 is a true bool. */
LT_API lt_tensor *lt_from_host(const void *data, lt_dtype dtype, const int64_t *shape, size_t rank,
                               lt_device *device);

/* The same from any layout. `data` is the first element, and need not be aligned. The strides count
 * bytes, and may be 0 or negative. `swap_bytes` says that the numbers are in the other byte order.
 */
LT_API lt_tensor *lt_from_host_strided(const void *data, lt_dtype dtype, const int64_t *shape,
                                       const int64_t *byte_strides, size_t rank, bool swap_bytes,
                                       lt_device *device);

/* Computes the tensor, waits, and copies it out in C order. `bytes` is the room at `dst`. */
LT_API lt_status lt_to_host(lt_tensor *tensor, void *dst, size_t bytes);

/* A copy on any device. Between two devices, it computes the tensor first. */
LT_API lt_tensor *lt_to_device(lt_tensor *tensor, lt_device *device);

/* Shared memory.
 *
 * The library never writes to memory that it shares: writing to such a tensor moves the tensor to
 * memory of its own. The other side may write whenever nothing that reads the tensor is pending or
 * running, such as after lt_sync and lt_wait. Ops that are recorded afterwards see the new values.
 */

typedef enum lt_copy_mode {
  LT_COPY_IF_NEEDED = 0,
  LT_COPY_ALWAYS = 1,
  LT_COPY_NEVER = 2 /* fails with LT_ERROR_UNSUPPORTED where a copy is needed */
} lt_copy_mode;

/* A tensor on the CPU device over the caller's memory, with no copy. `data` is the first element,
 * aligned for its dtype. NULL strides mean C order. `release`, if not NULL, is called on some
 * thread once the memory is no longer used, and never if this call fails. */
LT_API lt_tensor *lt_borrow_host(const void *data, lt_dtype dtype, const int64_t *shape,
                                 const int64_t *strides, size_t rank,
                                 void (*release)(void *context), void *context);

/* The structs of DLPack 1.x, and of earlier versions. */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* Imports host memory. A NULL device means the CPU, where only unaligned data needs a copy. On
 * success the library owns `managed`, and calls its deleter; on failure the caller still does. */
LT_API lt_tensor *lt_from_dlpack(struct DLManagedTensorVersioned *managed, lt_copy_mode copy,
                                 lt_device *device);
LT_API lt_tensor *lt_from_dlpack_legacy(struct DLManagedTensor *managed, lt_copy_mode copy,
                                        lt_device *device);

/* Computes the tensor, waits, and exports it as host memory. The caller calls the deleter. A copy
 * is needed from a device other than the CPU. Memory that is not this tensor's alone, since a lazy
 * copy of it exists, is copied too, or with LT_COPY_NEVER is marked read-only. */
LT_API struct DLManagedTensorVersioned *lt_to_dlpack(lt_tensor *tensor, lt_copy_mode copy);
LT_API struct DLManagedTensor *lt_to_dlpack_legacy(lt_tensor *tensor, lt_copy_mode copy);

/* Writing. */

/* Gives `dst` the values of `src`, cast to its own dtype, and the shape of `src`. Its views see the
 * write, and ops that were recorded earlier do not. It fails if the cast would drop to a lower kind
 * (complex, float, integer, bool), if `dst` is a view of another shape, or if elements of `dst`
 * overlap, as those of a broadcast view do. */
LT_API lt_status lt_copy_from_and_resize(lt_tensor *src, lt_tensor *dst);

/* Running. */

/* Starts computing these tensors, together. For a view, that is the whole of its storage. */
LT_API lt_status lt_eval(lt_tensor *const *tensors, size_t count);

/* Ends a step: starts every live pending tensor that this thread made or last wrote to. */
LT_API lt_status lt_sync(void);

/* Waits until all that was started is done. It reports, once, an error of execution in work that
 * this thread started, unless a read has already reported it. */
LT_API lt_status lt_wait(void);

/* Waits for about `nanoseconds` at most, so that the caller can look for signals in between. With a
 * tensor, it first starts what lt_to_host would. With NULL, it is a part of lt_wait. */
LT_API lt_status lt_wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done);

/* Programs: a function of tensors, captured once and run with no recording, hashing or planning.
 *
 *   lt_tensor *stand_in, *result;
 *   lt_capture_begin(&x, 1, &stand_in);
 *   lt_tensor *y = lt_multiply(stand_in, weight);
 *   lt_program *program = lt_capture_end(&y, 1);
 *   lt_program_run(program, &x, 1, &result, 1);
 *
 * Capturing computes nothing and changes no tensor. Each run does the function's writes and draws
 * new random numbers. A tensor that the function uses without being given it, as `weight` above, is
 * held by the program, and each run sees its value of that moment. */

/* Starts capturing this thread's ops. Fills `stand_ins` with `count` new tensors for the function
 * to use in place of `arguments`. Until the capture ends, reading any tensor fails with
 * LT_ERROR_STATE, and lt_eval and lt_sync do nothing. Afterwards, what came from the stand-ins has
 * no value. */
LT_API lt_status lt_capture_begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins);

/* Ends the capture, even on failure, and compiles the program. */
LT_API lt_program *lt_capture_end(lt_tensor *const *results, size_t count);

/* Ends the capture, if there is one, with no program. */
LT_API void lt_capture_cancel(void);

/* Starts the program, and fills `results` with new tensors. It fails with LT_ERROR_MISMATCH, having
 * done nothing, unless the arguments are like those of the capture: in dtype, shape and device, in
 * how they share storage, in layout where that matters, and for a weak scalar in value. Many
 * threads may run one program. Inside another capture, it fails with LT_ERROR_STATE. */
LT_API lt_status lt_program_run(lt_program *program, lt_tensor *const *arguments,
                                size_t argument_count, lt_tensor **results, size_t result_count);

/* NULL is fine. */
LT_API void lt_program_release(lt_program *program);

/* Devices. They live as long as the process, and are never released. */

/* By name: "cpu", "gpu" or "gpu:1". NULL gives the default: the one that LT_DEVICE names, else a
 * vendor's GPU if there is one, else the CPU. */
LT_API lt_device *lt_device_get(const char *name);

/* Lists the devices: NULL past the last, with no error set. */
LT_API lt_device *lt_device_at(size_t index);

/* Such as "cpu" or "gpu:0". The text lives as long as the device. */
LT_API const char *lt_device_name(const lt_device *device);

typedef enum lt_device_property {
  LT_DEVICE_HAS_FLOAT64 = 0,   /* 0 or 1; without it, float64 ops fall back to the host */
  LT_DEVICE_MEMORY_LIVE = 1,   /* bytes that tensors and running work hold */
  LT_DEVICE_MEMORY_CACHED = 2, /* bytes kept for reuse */
  LT_DEVICE_MEMORY_PEAK = 3    /* the most that was live since the metrics were cleared */
} lt_device_property;

/* NULL means the default device. -1 on failure. */
LT_API int64_t lt_device_query(lt_device *device, lt_device_property property);

/* Waits for the device's work, and frees the memory that it keeps for reuse. */
LT_API lt_status lt_device_trim(lt_device *device);

/* Settings.
 *
 * A function that writes text takes `buffer`, `capacity` and `length`. It sets `*length`, if not
 * NULL, to the length of the whole text without its terminator. With a NULL buffer it only
 * measures. If the buffer is too short, it writes what fits, terminated, and fails with
 * LT_ERROR_ARGUMENT. */

/* Overrides the environment variable `name`, such as "LT_DEVICE", "LT_NUM_THREADS" or
 * "LT_MEMORY_LIMIT", for the whole process. NULL or "" restores the built-in default. The
 * environment itself is read once, on first use, and never written. */
LT_API lt_status lt_setting_set(const char *name, const char *value);

/* The text is empty for a setting at its default. */
LT_API lt_status lt_setting_get(const char *name, char *buffer, size_t capacity, size_t *length);

/* Takes the lines of the topics in LT_LOG, in place of standard error; NULL restores that. It may
 * run on any thread, on several at once, and must not call the library. */
typedef void (*lt_log_callback)(const char *topic, const char *message, void *context);
LT_API void lt_log_set_callback(lt_log_callback callback, void *context);

/* Deletes the compiled kernels in the disk cache. */
LT_API lt_status lt_cache_clear(void);

/* Counters and metrics. */

/* 0 for a counter that was never raised. */
LT_API int64_t lt_counter_value(const char *name);

/* Raises a counter of the caller's own, such as "aten::nonzero". The name is copied. */
LT_API lt_status lt_counter_add(const char *name, int64_t amount);

LT_API void lt_counters_clear(void);

/* Clears the metrics' samples, the peaks of memory, and the profile. */
LT_API void lt_metrics_clear(void);

/* The metrics and then the counters, in PyTorch/XLA's layout. */
LT_API lt_status lt_metrics_report(char *buffer, size_t capacity, size_t *length);

typedef enum lt_report_kind {
  LT_REPORT_METRICS = 0,       /* as lt_metrics_report */
  LT_REPORT_METRICS_SHORT = 1, /* only the times, the compiles, the steps and the fallbacks */
  LT_REPORT_METRICS_JSON = 2,  /* with every kept sample */
  LT_REPORT_KERNELS = 3,       /* the time of each kernel, and its ops; needs LT_PROFILE */
  LT_REPORT_TRACE = 4,         /* compiles, transfers and kernels as a Chrome trace; likewise */
  LT_REPORT_DEVICES = 5,       /* each device, and why any driver was passed over */
  LT_REPORT_CACHE = 6          /* the disk cache's folder and size, or why it is not used */
} lt_report_kind;

LT_API lt_status lt_report(lt_report_kind kind, char *buffer, size_t capacity, size_t *length);

/* Debugging. With "explain" in LT_LOG, each compile, new plan, forced sync and fallback logs a line
 * that says why and where. */

/* "Where" is this thread's stack of labels. The text is copied. */
LT_API lt_status lt_label_push(const char *label);
LT_API lt_status lt_label_pop(void);

/* Adds a place of the host's own, such as a file and line. The callback runs on the thread that
 * caused the line, writes a terminated text, and must not call the library. NULL removes it. */
typedef void (*lt_location_callback)(char *buffer, size_t capacity, void *context);
LT_API void lt_location_set_callback(lt_location_callback callback, void *context);

typedef enum lt_graph_format { LT_GRAPH_TEXT = 0, LT_GRAPH_DOT = 1 } lt_graph_format;

/* Writes the graph that lt_eval of these tensors would run, with its fused kernels marked. It
 * compiles and runs nothing. */
LT_API lt_status lt_graph_describe(lt_tensor *const *tensors, size_t count, lt_graph_format format,
                                   char *buffer, size_t capacity, size_t *length);

/* Ops. */

/* BEGIN GENERATED OPS */
/* END GENERATED OPS */

#ifdef __cplusplus
}
#endif

#endif
