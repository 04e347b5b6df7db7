/* lazytensor: lazy tensors and a tensor compiler behind a stable C ABI.
 *
 * An op checks its arguments and records what to compute. The work is fused, compiled and started
 * when a result is read, or by lt_eval or lt_sync; idle cores may begin a graph that repeats
 * sooner. Results are those of running each op at once, in program order. There is nothing to
 * initialise.
 *
 * These rules hold everywhere. A function's comment gives only what departs from them.
 *
 * Ownership. Arguments are borrowed for the call. A returned tensor belongs to the caller, who
 * passes it to lt_release, or to the open scope if there is one.
 *
 * Errors. A function that fails returns NULL or a status other than LT_OK, sets the calling
 * thread's status and message, and changes no tensor. Success leaves the two alone. A function that
 * is given a NULL tensor fails and keeps the earlier error, so one check serves a whole expression.
 * For an optional tensor, such as a mask or a bias, NULL means "none", unless the op just before
 * returned NULL and nobody has looked at its error. So check one that is made any earlier.
 * Shapes and dtypes are checked by the call that records an op. Errors of execution, such as an
 * index out of range, come from the read or the wait, and leave unrelated tensors usable.
 *
 * Threads. Any thread may call anything, and release what another made. Many threads may read one
 * tensor, and the work of different threads runs at the same time. Writing to a tensor while
 * another thread uses it, or a view of it, needs the caller's lock. A deferred pthread_cancel is
 * safe at any moment, and never interrupts a call. lt_to_host, lt_eval, lt_sync, lt_wait,
 * lt_wait_for and lt_program_run act on it when they begin.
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
typedef struct lt_pullback lt_pullback;
typedef struct lt_quantized lt_quantized;
typedef struct lt_file lt_file;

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
  LT_ERROR_NAN = 14,         /* an op produced a NaN while LT_CHECK_NAN was set */
  LT_ERROR_FILE = 15,        /* a file could not be read or written; errno says why */
  LT_ERROR_FORMAT = 16       /* a file is truncated, inconsistent or of another format */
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

/* Promises that nothing will write to the borrowed or imported memory behind a tensor, for as long
 * as this tensor or a view of it lives. The library may then keep what it derives from it, such as
 * packed weights, as it does for memory of its own. For any other tensor it does nothing. */
LT_API lt_status lt_freeze(lt_tensor *tensor);

/* The structs of DLPack 1.x, and of earlier versions. */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* Imports host or CUDA memory. A NULL device means the one that it is on, where only unaligned data
 * needs a copy. Work that writes CUDA memory must be ordered before CUDA's legacy default stream.
 * On success the library owns `managed`, and calls its deleter. On failure the caller keeps it. */
LT_API lt_tensor *lt_from_dlpack(struct DLManagedTensorVersioned *managed, lt_copy_mode copy,
                                 lt_device *device);
LT_API lt_tensor *lt_from_dlpack_legacy(struct DLManagedTensor *managed, lt_copy_mode copy,
                                        lt_device *device);

/* Computes the tensor, waits, and exports it, so any CUDA stream may use it. The caller calls the
 * deleter. From a device other than the CPU and CUDA's, it is copied to the host. Memory that is
 * not this tensor's alone, since a lazy copy of it exists, is copied too, or with LT_COPY_NEVER is
 * marked read-only. */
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

/* Waits for the work that this thread started, or named to lt_eval. It waits for that of another
 * thread only if that reads shared memory which is not frozen. It reports, once, an error of
 * execution in work that this thread started, unless a read has already reported it. */
LT_API lt_status lt_wait(void);

/* Waits for about `nanoseconds` at most, so that the caller can look for signals in between. With a
 * tensor, it starts what lt_to_host would, and waits for that alone. A compile goes on after the
 * time is up, and the tensor is pending until a later call. With NULL, it is a part of lt_wait. */
LT_API lt_status lt_wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done);

/* Makes a tensor and its views usable again after an index out of range. It computes the tensor and
 * waits, and counts as a write. A write with a bad index has changed nothing at that index, and all
 * other writes have been made. What came from a read with a bad index is unspecified. */
LT_API lt_status lt_recover(lt_tensor *tensor);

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
 * no value.
 *
 * A contiguous argument that shares storage with no other gets a stand-in whose storage is just its
 * own elements. That is what lt_as_strided then addresses. */
LT_API lt_status lt_capture_begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins);

/* Ends the capture, even on failure, and compiles the program. */
LT_API lt_program *lt_capture_end(lt_tensor *const *results, size_t count);

/* Ends the capture, if there is one, with no program. */
LT_API void lt_capture_cancel(void);

/* Starts the program, and fills `results` with new tensors. It fails with LT_ERROR_MISMATCH, having
 * done nothing, unless the arguments are like those of the capture: in dtype, shape and device, in
 * how they share storage, in layout where that matters, and for a weak scalar in value. Many
 * threads may run one program. Inside another capture it becomes a part of that, and gradients go
 * through it. */
LT_API lt_status lt_program_run(lt_program *program, lt_tensor *const *arguments,
                                size_t argument_count, lt_tensor **results, size_t result_count);

/* The dtype of an argument or a result: 0 past the last, with no error set. Its shape lives as long
 * as the program. `shape` and `rank` may be NULL. */
LT_API lt_dtype lt_program_argument(const lt_program *program, size_t index, const int64_t **shape,
                                    size_t *rank);
LT_API lt_dtype lt_program_result(const lt_program *program, size_t index, const int64_t **shape,
                                  size_t *rank);

/* Frees the record of a program's ops, some 250 bytes for each. A run that is captured or
 * differentiated then fails with LT_ERROR_STATE. No other thread may be running it. */
LT_API void lt_program_trim(lt_program *program);

/* NULL is fine. */
LT_API void lt_program_release(lt_program *program);

/* Gradients, in reverse mode, of whatever this thread records between a beginning and an end.
 *
 *   lt_tensor *w, *gradient;
 *   lt_grad_begin(&weight, 1, &w);
 *   lt_tensor *loss = lt_mean(lt_square(lt_matmul(x, w)), NULL, 0, false);
 *   lt_gradients(loss, &gradient, 1);
 *
 * Gradients are lazy tensors like any others. Beginnings nest, for higher derivatives, and may be
 * inside a capture or around a program's run. Ties, singular points and complex numbers are as in
 * PyTorch. Nothing flows through integers, or through values that the host reads. */

/* Fills `stand_ins` with copies of `count` float or complex tensors, for the function to use. */
LT_API lt_status lt_grad_begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins);

/* Ends the latest beginning, even on failure, and gives the gradient of a 0-d float `loss` for each
 * of its arguments. That of an argument that the loss does not depend on is zeros. */
LT_API lt_status lt_gradients(lt_tensor *loss, lt_tensor **gradients, size_t count);

/* The general form of that. It ends the latest beginning, even on failure. While a pullback lives,
 * computing its results also stores what its gradients will need. */
LT_API lt_pullback *lt_grad_end(lt_tensor *const *results, size_t count);

/* From a cotangent for each result, of its shape or a weak scalar, gives a gradient for each
 * argument: a vector-Jacobian product. It may be run many times, and on any thread. */
LT_API lt_status lt_pullback_run(const lt_pullback *pullback, lt_tensor *const *cotangents,
                                 size_t cotangent_count, lt_tensor **gradients,
                                 size_t gradient_count);

/* NULL is fine. */
LT_API void lt_pullback_release(lt_pullback *pullback);

/* The gradients compute again what is recorded between these two, and do not keep it. Of nested
 * pairs only the outermost counts. Where no gradient is being taken they do nothing. */
LT_API void lt_checkpoint_begin(void);
LT_API void lt_checkpoint_end(void);

/* Ops of the host's own. */

/* In C order. `data` is NULL if there are no elements. */
typedef struct lt_host_array {
  void *data;
  lt_dtype dtype;
  const int64_t *shape;
  size_t rank;
} lt_host_array;

/* Fills in all of the outputs. It must not write to the inputs, or call the library. */
typedef lt_status (*lt_host_function)(void *context, const lt_host_array *inputs,
                                      const lt_host_array *outputs);

/* `values` are the op's inputs, then what it saved, and then its outputs. From a cotangent for each
 * output, it records a gradient for each input, or leaves that NULL for zeros. The library releases
 * the gradients. The rule fails if it returns an error or leaves one set. */
typedef lt_status (*lt_gradient_rule)(void *context, lt_tensor *const *values,
                                      lt_tensor *const *cotangents, lt_tensor **gradients);

typedef struct lt_custom_op {
  size_t size;               /* of this struct; the caller sets it */
  const char *name;          /* for messages and counters; it is copied */
  lt_host_function compute;  /* for lt_host_step */
  lt_gradient_rule gradient; /* if NULL, a gradient through the op is an error */
  void *context;
  /* If not NULL, it runs once for each call that is given this struct, even one that fails, on some
   * thread, when no program or pullback needs the context. */
  void (*release)(void *context);
} lt_custom_op;

/* Fills `results` with copies of `count` outputs, whose gradient is the op's rule and goes to
 * `inputs` alone. */
LT_API lt_status lt_custom_gradient(const lt_custom_op *op, lt_tensor *const *inputs,
                                    size_t input_count, lt_tensor *const *saved, size_t saved_count,
                                    lt_tensor *const *outputs, size_t count, lt_tensor **results);

/* Computes the inputs, waits, and has the op's function fill `count` results, whose dtypes and
 * shapes are those of `like`. That counts as fallback::<name>. During a capture it only records:
 * each run of the program then calls the function, on the thread that runs it. Such a program is
 * recorded again on each run, and cannot be saved. */
LT_API lt_status lt_host_step(const lt_custom_op *op, lt_tensor *const *inputs, size_t input_count,
                              lt_tensor *const *like, size_t count, lt_tensor **results);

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
  LT_DEVICE_MEMORY_PEAK = 3    /* the most that was live since the metrics were cleared. Threads
                                * that allocate at once count their peaks of small blocks apart */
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

/* "Where" is this thread's stack of labels. The text is copied. The error of an index out of range,
 * or of LT_CHECK_NAN, ends with the labels that were open when the op was recorded or captured:
 *
 *   lt_take: an index is out of range: 10, for an extent of 10; in train > layer 3
 *
 * Labels change no plan and no kernel, and are cheap enough to push around every op. */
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

/* Files of weights: entries by name, and metadata by key. Names and text are UTF-8.
 *
 *   lt_file *file = lt_file_open("model.gguf");
 *   int layers = (int)lt_file_number(file, "llama.block_count", 0);
 *   lt_tensor *norm = lt_file_tensor(file, "output_norm.weight", NULL);
 *   lt_quantized *table = lt_file_quantized(file, "token_embd.weight", NULL);
 *   lt_file_close(file);
 *
 * A file is mapped, and must not be truncated or written in place while it is open or a tensor from
 * it is in use. Deleting it or replacing it, as lt_file_save does, is safe. Given a NULL file, a
 * function keeps the earlier error, as for a NULL tensor. */

/* Opens a GGUF file, a safetensors file, the JSON index of safetensors shards, or a folder with one
 * index or else one such file. It checks the headers, and reads no weights. */
LT_API lt_file *lt_file_open(const char *path);

/* NULL is fine. What was taken from the file lives on. */
LT_API void lt_file_close(lt_file *file);

/* Lists the entries: NULL past the last, with no error set. The text lives as long as the file. */
LT_API const char *lt_file_name_at(const lt_file *file, size_t index);

typedef enum lt_entry_kind {
  LT_ENTRY_NONE = 0,        /* there is no such entry */
  LT_ENTRY_TENSOR = 1,      /* for lt_file_tensor */
  LT_ENTRY_QUANTIZED = 2,   /* for lt_file_quantized */
  LT_ENTRY_UNSUPPORTED = 3, /* both fail with LT_ERROR_UNSUPPORTED, and name its type */
  LT_ENTRY_PROGRAM = 4      /* for lt_file_program */
} lt_entry_kind;

/* It sets no error. */
LT_API lt_entry_kind lt_file_entry_kind(const lt_file *file, const char *name);

/* On the CPU, one of 64 KB or more shares the file's memory if that is aligned, and is frozen.
 * Writing to it never changes the file. The shape is in C order, which is the reverse of GGUF's. */
LT_API lt_tensor *lt_file_tensor(const lt_file *file, const char *name, lt_device *device);

/* Repacks a GGUF entry of type Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K or Q6_K, with no loss. */
LT_API lt_quantized *lt_file_quantized(const lt_file *file, const char *name, lt_device *device);

/* The metadata's number or bool under `key`, or `fallback` if it has none. It sets no error. */
LT_API double lt_file_number(const lt_file *file, const char *key, double fallback);

/* Writes the metadata's value under `key`: a string as it is, and anything else, such as an array,
 * as JSON. A NULL key gives all of the metadata, as one JSON object. */
LT_API lt_status lt_file_metadata(const lt_file *file, const char *key, char *buffer,
                                  size_t capacity, size_t *length);

/* Computes the tensors and writes them as safetensors. `metadata` is NULL, or keys and values in
 * turn and then NULL. If `shard_bytes` is not 0, `path` is "NAME.safetensors.index.json", and the
 * tensors go beside it in shards of at most that size, unless one alone is larger. A save is
 * atomic: `path` gives all of the old contents until it gives all of the new. */
LT_API lt_status lt_file_save(const char *path, const char *const *names, lt_tensor *const *tensors,
                              size_t count, const char *const *metadata, int64_t shard_bytes);

/* Writes a line for each entry, with its type and shape, for a person to read. For saved programs
 * it gives their arguments and results, and whether their kernels fit this machine. */
LT_API lt_status lt_file_describe(const lt_file *file, char *buffer, size_t capacity,
                                  size_t *length);

/* Saved programs: one file with named programs, their weights, and perhaps native kernels.
 *
 *   lt_file *file = lt_file_open("model.lt");
 *   lt_program *program = lt_file_program(file, "main", NULL, LT_LOAD_NATIVE_CODE);
 *   lt_file_close(file);
 *
 * Every later release opens the graphs and the weights, on any device. The kernels are a cache:
 * where they fit the machine and the release, a program needs no compiler. */

/* Saves programs, with the present values of the tensors that they hold, as lt_file_save does.
 * Their arguments must have been contiguous, and have shared no storage. No argument or result may
 * be a weak scalar. A name must not begin with "#", nor a key with "lazytensor.".
 *
 * `kernels` lists, with commas, the CPUs to compile for: "native" for this one, the levels "sse",
 * "avx2" and "avx512", or "all" of those. NULL or "none" saves no kernels. */
LT_API lt_status lt_program_save(const char *path, const char *const *names,
                                 lt_program *const *programs, size_t count,
                                 const char *const *metadata, const char *kernels);

typedef enum lt_load_flag {
  /* Lets the file's kernels run. That trusts the file as one would a shared library. */
  LT_LOAD_NATIVE_CODE = 1,
  /* Skips the hashes of the weights, so that loading reads none of them. */
  LT_LOAD_UNCHECKED_WEIGHTS = 2
} lt_load_flag;

/* Verifies a saved program, maps its weights, and compiles whatever the file's kernels do not
 * cover. `flags` is a sum of lt_load_flag. The programs of one open file share their weights, and
 * so see each other's writes to them. Run those that write under a lock. */
LT_API lt_program *lt_file_program(const lt_file *file, const char *name, lt_device *device,
                                   uint32_t flags);

/* Questions about dtypes and shapes. */

/* The dtype to which these tensors and dtypes promote together. */
LT_API lt_status lt_result_type(lt_tensor *const *tensors, size_t tensor_count,
                                const lt_dtype *dtypes, size_t dtype_count, lt_dtype *result);

/* Whether `from` and `to` promote to `to`. */
LT_API lt_status lt_can_cast(lt_dtype from, lt_dtype to, bool *result);

/* `shape` needs room for the larger of the two ranks, and may be `a` or `b`. */
LT_API lt_status lt_broadcast_shapes(const int64_t *a, size_t a_rank, const int64_t *b,
                                     size_t b_rank, int64_t *shape, size_t *rank);

typedef struct lt_float_info {
  size_t size;    /* of this struct; the caller sets it */
  lt_dtype dtype; /* for a complex dtype, all fields describe its parts */
  int32_t bits;
  double eps, max, min, smallest_normal;
} lt_float_info;

typedef struct lt_integer_info {
  size_t size; /* of this struct; the caller sets it */
  lt_dtype dtype;
  int32_t bits;
  int64_t min;
  uint64_t max;
} lt_integer_info;

LT_API lt_status lt_finfo(lt_dtype dtype, lt_float_info *info);
LT_API lt_status lt_iinfo(lt_dtype dtype, lt_integer_info *info);

/* Random numbers. A random op is a pure function of its `key`, a 0-d integer tensor. Given NULL, it
 * draws the next key of a stream that the process shares. The stream's state is a seed, at first 0,
 * and the number of keys drawn since. */

LT_API void lt_random_seed(uint64_t seed);
LT_API void lt_random_get_state(uint64_t *seed, uint64_t *draws); /* either may be NULL */
LT_API void lt_random_set_state(uint64_t seed, uint64_t draws);

/* Quantised weights: rows of small integers, with a scale and an offset for each group of a row.
 * They never change. No scope owns one, and what is recorded or captured keeps what it needs. */

/* Rounds each `group_size` elements along the last axis to `bits` bits, evenly from their least to
 * their greatest. `bits` is 4 or 8, and `group_size` is a multiple of 32 that divides that axis. */
LT_API lt_quantized *lt_quantize(lt_tensor *weight, int64_t bits, int64_t group_size);

/* NULL is fine. */
LT_API void lt_quantized_release(lt_quantized *weight);

/* Given NULL, each returns 0 or NULL. The shape lives as long as the weight. */
LT_API size_t lt_quantized_rank(const lt_quantized *weight);
LT_API const int64_t *lt_quantized_shape(const lt_quantized *weight);
LT_API int64_t lt_quantized_bits(const lt_quantized *weight);
LT_API int64_t lt_quantized_bytes(const lt_quantized *weight); /* that it takes on its device */

/* The values that it stands for, as float32. */
LT_API lt_tensor *lt_dequantize(const lt_quantized *weight);

/* x times the transpose of a matrix, as lt_linear, in the float dtype of `x`. The weight is decoded
 * in registers. `round_activations` first rounds each 32 elements of `x` to 8 bits, which allows
 * integer dot products. */
LT_API lt_tensor *lt_quantized_matmul(lt_tensor *x, const lt_quantized *weight,
                                      bool round_activations);

/* The rows of a matrix that `indices` name, as float32. Only those are decoded. */
LT_API lt_tensor *lt_quantized_embedding(const lt_quantized *weight, lt_tensor *indices);

/* Ops.
 *
 * Operands broadcast as in NumPy, and promote as in the Array API and then PyTorch. A negative axis
 * or index counts from the end. A list of `axes` that is NULL means all axes; any other pointer
 * with a count of 0 means none. LT_DTYPE_DEFAULT lets the op choose its dtype.
 *
 * lt_<op>_out is the op followed by lt_copy_from_and_resize to `out`. lt_<op>_inplace writes to its
 * first argument in the same way, but fails if the shape would change. An op with several results
 * sets all of them or none. `results_count` must be the number that it gives. */

/* Where an op says so, an axis that stands for the flattened tensor. */
#define LT_AXIS_NONE INT64_MIN

typedef enum lt_subscript_kind {
  LT_SUBSCRIPT_SLICE = 0,    /* start:stop:step, as for lt_slice */
  LT_SUBSCRIPT_INTEGER = 1,  /* `start` */
  LT_SUBSCRIPT_TENSOR = 2,   /* `tensor`, of integers or a bool mask */
  LT_SUBSCRIPT_NEW_AXIS = 3, /* None */
  LT_SUBSCRIPT_ELLIPSIS = 4  /* ... */
} lt_subscript_kind;

/* One of the items between the brackets of NumPy's x[a, b, c]. */
typedef struct lt_subscript {
  lt_subscript_kind kind;
  int64_t start, stop, step;
  lt_tensor *tensor;
} lt_subscript;

/* BEGIN GENERATED OPS */
/* Generated from src/ops/ops.toml by tools/generate_ops.py. */
/* clang-format off */

typedef enum lt_combine {
  LT_COMBINE_ADD = 0,
  LT_COMBINE_MULTIPLY = 1,
  LT_COMBINE_MAXIMUM = 2,
  LT_COMBINE_MINIMUM = 3
} lt_combine;

typedef enum lt_fft_norm {
  LT_FFT_NORM_BACKWARD = 0,
  LT_FFT_NORM_ORTHO = 1,
  LT_FFT_NORM_FORWARD = 2
} lt_fft_norm;

typedef enum lt_interpolation {
  LT_INTERPOLATION_NEAREST = 0,
  LT_INTERPOLATION_NEAREST_EXACT = 1,
  LT_INTERPOLATION_LINEAR = 2
} lt_interpolation;

typedef enum lt_loss_reduction {
  LT_LOSS_REDUCTION_NONE = 0,
  LT_LOSS_REDUCTION_MEAN = 1,
  LT_LOSS_REDUCTION_SUM = 2
} lt_loss_reduction;

typedef enum lt_norm_kind {
  LT_NORM_KIND_FROBENIUS = 0,
  LT_NORM_KIND_NUCLEAR = 1,
  LT_NORM_KIND_MAX_SINGULAR = 2,
  LT_NORM_KIND_MIN_SINGULAR = 3,
  LT_NORM_KIND_MAX_COLUMN = 4,
  LT_NORM_KIND_MIN_COLUMN = 5,
  LT_NORM_KIND_MAX_ROW = 6,
  LT_NORM_KIND_MIN_ROW = 7
} lt_norm_kind;

typedef enum lt_pad_mode {
  LT_PAD_MODE_CONSTANT = 0,
  LT_PAD_MODE_REFLECT = 1,
  LT_PAD_MODE_REPLICATE = 2,
  LT_PAD_MODE_CIRCULAR = 3
} lt_pad_mode;

/* ---- Creation ---- */

/* A tensor of unspecified values; float32 by default. */
LT_API lt_tensor *lt_empty(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device);

/* A tensor of zeros; float32 by default. */
LT_API lt_tensor *lt_zeros(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device);

/* A tensor of ones; float32 by default. */
LT_API lt_tensor *lt_ones(const int64_t *shape, size_t rank, lt_dtype dtype, lt_device *device);

/* `value`, broadcast to `shape`. It gives the default dtype. */
LT_API lt_tensor *lt_full(const int64_t *shape, size_t rank, lt_tensor *value, lt_dtype dtype,
                          lt_device *device);

/* Unspecified values in the shape of `x`, which gives the default dtype and device. */
LT_API lt_tensor *lt_empty_like(lt_tensor *x, lt_dtype dtype, lt_device *device);

/* Zeros in the shape of `x`, which gives the default dtype and device. */
LT_API lt_tensor *lt_zeros_like(lt_tensor *x, lt_dtype dtype, lt_device *device);

/* Ones in the shape of `x`, which gives the default dtype and device. */
LT_API lt_tensor *lt_ones_like(lt_tensor *x, lt_dtype dtype, lt_device *device);

/* `value` in the shape of `x`, which gives the default dtype and device. */
LT_API lt_tensor *lt_full_like(lt_tensor *x, lt_tensor *value, lt_dtype dtype, lt_device *device);

/* start, start + step, ... up to but without `stop`; int64 by default. Takes integer, float,
 * complex. */
LT_API lt_tensor *lt_arange(int64_t start, int64_t stop, int64_t step, lt_dtype dtype,
                            lt_device *device);

/* As arange, for bounds that are not integers; float32 by default. Takes integer, float,
 * complex. */
LT_API lt_tensor *lt_arange_f64(double start, double stop, double step, lt_dtype dtype,
                                lt_device *device);

/* `count` evenly spaced values between two 0-d tensors; float32 or complex64 by default. */
LT_API lt_tensor *lt_linspace(lt_tensor *start, lt_tensor *stop, int64_t count, bool endpoint,
                              lt_dtype dtype, lt_device *device);

/* A matrix with ones on diagonal `k`; float32 by default. */
LT_API lt_tensor *lt_eye(int64_t rows, int64_t columns, int64_t k, lt_dtype dtype,
                         lt_device *device);

/* `x` with zeros above diagonal `k` of its last two axes. */
LT_API lt_tensor *lt_tril(lt_tensor *x, int64_t k);
LT_API lt_status lt_tril_out(lt_tensor *x, int64_t k, lt_tensor *out);
LT_API lt_status lt_tril_inplace(lt_tensor *x, int64_t k);

/* `x` with zeros below diagonal `k` of its last two axes. */
LT_API lt_tensor *lt_triu(lt_tensor *x, int64_t k);
LT_API lt_status lt_triu_out(lt_tensor *x, int64_t k, lt_tensor *out);
LT_API lt_status lt_triu_inplace(lt_tensor *x, int64_t k);

/* One coordinate grid for each vector. `cartesian` swaps the first two axes ("xy"). */
LT_API lt_status lt_meshgrid(lt_tensor *const *tensors, size_t count, bool cartesian,
                             lt_tensor **results, size_t results_count);

/* ---- Copies and conversions ---- */

/* The value of `x` in row-major storage of its own. */
LT_API lt_tensor *lt_copy(lt_tensor *x);

/* A copy through which no gradient flows. */
LT_API lt_tensor *lt_stop_gradient(lt_tensor *x);

/* A copy in another dtype. Complex to real drops the imaginary part; floats truncate. */
LT_API lt_tensor *lt_astype(lt_tensor *x, lt_dtype dtype);

/* A copy with the same bits, in another integer or float dtype of the same size. Takes integer,
 * float. */
LT_API lt_tensor *lt_bitcast(lt_tensor *x, lt_dtype dtype);

/* Writes `values` into `x`, broadcast to its shape and converted as by astype. */
LT_API lt_status lt_assign(lt_tensor *x, lt_tensor *values);

/* ---- Arithmetic ---- */

/* a + b. For bool, a or b. */
LT_API lt_tensor *lt_add(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_add_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_add_inplace(lt_tensor *a, lt_tensor *b);

/* a - b. Takes integer, float, complex. */
LT_API lt_tensor *lt_subtract(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_subtract_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_subtract_inplace(lt_tensor *a, lt_tensor *b);

/* a * b. For bool, a and b. */
LT_API lt_tensor *lt_multiply(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_multiply_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_multiply_inplace(lt_tensor *a, lt_tensor *b);

/* a / b. Integers give float32. */
LT_API lt_tensor *lt_divide(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_divide_inplace(lt_tensor *a, lt_tensor *b);

/* a / b, rounded down. An integer divided by zero is 0. Takes integer, float. */
LT_API lt_tensor *lt_floor_divide(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_floor_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_floor_divide_inplace(lt_tensor *a, lt_tensor *b);

/* a / b, rounded towards zero. An integer divided by zero is 0. Takes integer, float. */
LT_API lt_tensor *lt_trunc_divide(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_trunc_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_trunc_divide_inplace(lt_tensor *a, lt_tensor *b);

/* What floor_divide leaves: it has the sign of b. Takes integer, float. */
LT_API lt_tensor *lt_remainder(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_remainder_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_remainder_inplace(lt_tensor *a, lt_tensor *b);

/* What trunc_divide leaves: it has the sign of a. Takes integer, float. */
LT_API lt_tensor *lt_fmod(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_fmod_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_fmod_inplace(lt_tensor *a, lt_tensor *b);

/* a to the power b. A negative integer exponent gives 0, unless a is 1 or -1. Takes integer, float,
 * complex. */
LT_API lt_tensor *lt_pow(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_pow_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_pow_inplace(lt_tensor *a, lt_tensor *b);

/* The larger of a and b. A NaN wins. Takes bool, integer, float. */
LT_API lt_tensor *lt_maximum(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_maximum_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_maximum_inplace(lt_tensor *a, lt_tensor *b);

/* The smaller of a and b. A NaN wins. Takes bool, integer, float. */
LT_API lt_tensor *lt_minimum(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_minimum_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_minimum_inplace(lt_tensor *a, lt_tensor *b);

/* `x` held between the bounds. It keeps its dtype, unless a bound is of a higher kind. Takes bool,
 * integer, float. May be NULL: `low`, `high`. */
LT_API lt_tensor *lt_clip(lt_tensor *x, lt_tensor *low, lt_tensor *high);
LT_API lt_status lt_clip_out(lt_tensor *x, lt_tensor *low, lt_tensor *high, lt_tensor *out);
LT_API lt_status lt_clip_inplace(lt_tensor *x, lt_tensor *low, lt_tensor *high);

/* +x, a copy. Takes integer, float, complex. */
LT_API lt_tensor *lt_positive(lt_tensor *x);
LT_API lt_status lt_positive_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_positive_inplace(lt_tensor *x);

/* -x. Takes integer, float, complex. */
LT_API lt_tensor *lt_negative(lt_tensor *x);
LT_API lt_status lt_negative_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_negative_inplace(lt_tensor *x);

/* The magnitude, which is real. */
LT_API lt_tensor *lt_abs(lt_tensor *x);
LT_API lt_status lt_abs_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_abs_inplace(lt_tensor *x);

/* x / abs(x), or 0 for 0. */
LT_API lt_tensor *lt_sign(lt_tensor *x);
LT_API lt_status lt_sign_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_sign_inplace(lt_tensor *x);

/* x * x. Takes integer, float, complex. */
LT_API lt_tensor *lt_square(lt_tensor *x);
LT_API lt_status lt_square_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_square_inplace(lt_tensor *x);

/* 1 / x. Integers give float32. */
LT_API lt_tensor *lt_reciprocal(lt_tensor *x);
LT_API lt_status lt_reciprocal_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_reciprocal_inplace(lt_tensor *x);

/* ---- Rounding ---- */

/* The nearest whole number at or below x. Takes bool, integer, float. */
LT_API lt_tensor *lt_floor(lt_tensor *x);
LT_API lt_status lt_floor_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_floor_inplace(lt_tensor *x);

/* The nearest whole number at or above x. Takes bool, integer, float. */
LT_API lt_tensor *lt_ceil(lt_tensor *x);
LT_API lt_status lt_ceil_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_ceil_inplace(lt_tensor *x);

/* The nearest whole number towards zero. Takes bool, integer, float. */
LT_API lt_tensor *lt_trunc(lt_tensor *x);
LT_API lt_status lt_trunc_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_trunc_inplace(lt_tensor *x);

/* The nearest whole number. Halves go to the even one. */
LT_API lt_tensor *lt_round(lt_tensor *x);
LT_API lt_status lt_round_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_round_inplace(lt_tensor *x);

/* ---- Elementary functions, which give float32 for integers ---- */

/* The square root. */
LT_API lt_tensor *lt_sqrt(lt_tensor *x);
LT_API lt_status lt_sqrt_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_sqrt_inplace(lt_tensor *x);

/* 1 / sqrt(x). */
LT_API lt_tensor *lt_rsqrt(lt_tensor *x);
LT_API lt_status lt_rsqrt_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_rsqrt_inplace(lt_tensor *x);

/* e to the power x. */
LT_API lt_tensor *lt_exp(lt_tensor *x);
LT_API lt_status lt_exp_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_exp_inplace(lt_tensor *x);

/* exp(x) - 1, accurate near 0. */
LT_API lt_tensor *lt_expm1(lt_tensor *x);
LT_API lt_status lt_expm1_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_expm1_inplace(lt_tensor *x);

/* The natural logarithm. */
LT_API lt_tensor *lt_log(lt_tensor *x);
LT_API lt_status lt_log_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_log_inplace(lt_tensor *x);

/* log(1 + x), accurate near 0. */
LT_API lt_tensor *lt_log1p(lt_tensor *x);
LT_API lt_status lt_log1p_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_log1p_inplace(lt_tensor *x);

/* The logarithm to base 2. */
LT_API lt_tensor *lt_log2(lt_tensor *x);
LT_API lt_status lt_log2_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_log2_inplace(lt_tensor *x);

/* The logarithm to base 10. */
LT_API lt_tensor *lt_log10(lt_tensor *x);
LT_API lt_status lt_log10_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_log10_inplace(lt_tensor *x);

/* The sine. */
LT_API lt_tensor *lt_sin(lt_tensor *x);
LT_API lt_status lt_sin_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_sin_inplace(lt_tensor *x);

/* The cosine. */
LT_API lt_tensor *lt_cos(lt_tensor *x);
LT_API lt_status lt_cos_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_cos_inplace(lt_tensor *x);

/* The tangent. */
LT_API lt_tensor *lt_tan(lt_tensor *x);
LT_API lt_status lt_tan_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_tan_inplace(lt_tensor *x);

/* The inverse sine. */
LT_API lt_tensor *lt_asin(lt_tensor *x);
LT_API lt_status lt_asin_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_asin_inplace(lt_tensor *x);

/* The inverse cosine. */
LT_API lt_tensor *lt_acos(lt_tensor *x);
LT_API lt_status lt_acos_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_acos_inplace(lt_tensor *x);

/* The inverse tangent. */
LT_API lt_tensor *lt_atan(lt_tensor *x);
LT_API lt_status lt_atan_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_atan_inplace(lt_tensor *x);

/* The hyperbolic sine. */
LT_API lt_tensor *lt_sinh(lt_tensor *x);
LT_API lt_status lt_sinh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_sinh_inplace(lt_tensor *x);

/* The hyperbolic cosine. */
LT_API lt_tensor *lt_cosh(lt_tensor *x);
LT_API lt_status lt_cosh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_cosh_inplace(lt_tensor *x);

/* The hyperbolic tangent. */
LT_API lt_tensor *lt_tanh(lt_tensor *x);
LT_API lt_status lt_tanh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_tanh_inplace(lt_tensor *x);

/* The inverse hyperbolic sine. */
LT_API lt_tensor *lt_asinh(lt_tensor *x);
LT_API lt_status lt_asinh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_asinh_inplace(lt_tensor *x);

/* The inverse hyperbolic cosine. */
LT_API lt_tensor *lt_acosh(lt_tensor *x);
LT_API lt_status lt_acosh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_acosh_inplace(lt_tensor *x);

/* The inverse hyperbolic tangent. */
LT_API lt_tensor *lt_atanh(lt_tensor *x);
LT_API lt_status lt_atanh_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_atanh_inplace(lt_tensor *x);

/* ---- Functions of real numbers, which give float32 for integers ---- */

/* The error function. Takes bool, integer, float. */
LT_API lt_tensor *lt_erf(lt_tensor *x);
LT_API lt_status lt_erf_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_erf_inplace(lt_tensor *x);

/* 1 - erf(x), accurate for large x. Takes bool, integer, float. */
LT_API lt_tensor *lt_erfc(lt_tensor *x);
LT_API lt_status lt_erfc_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_erfc_inplace(lt_tensor *x);

/* The logarithm of the magnitude of the gamma function. Takes bool, integer, float. */
LT_API lt_tensor *lt_lgamma(lt_tensor *x);
LT_API lt_status lt_lgamma_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_lgamma_inplace(lt_tensor *x);

/* The angle of the point (b, a). Takes bool, integer, float. */
LT_API lt_tensor *lt_atan2(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_atan2_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_atan2_inplace(lt_tensor *a, lt_tensor *b);

/* sqrt(a * a + b * b), without overflow. Takes bool, integer, float. */
LT_API lt_tensor *lt_hypot(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_hypot_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_hypot_inplace(lt_tensor *a, lt_tensor *b);

/* log(exp(a) + exp(b)), without overflow. Takes bool, integer, float. */
LT_API lt_tensor *lt_logaddexp(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_logaddexp_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_logaddexp_inplace(lt_tensor *a, lt_tensor *b);

/* The magnitude of a with the sign of b. Takes bool, integer, float. */
LT_API lt_tensor *lt_copysign(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_copysign_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_copysign_inplace(lt_tensor *a, lt_tensor *b);

/* The next value after a in the direction of b. Takes bool, integer, float. */
LT_API lt_tensor *lt_nextafter(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_nextafter_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_nextafter_inplace(lt_tensor *a, lt_tensor *b);

/* ---- Complex numbers ---- */

/* A view of the real part. */
LT_API lt_tensor *lt_real(lt_tensor *x);

/* A view of the imaginary part. Takes complex. */
LT_API lt_tensor *lt_imag(lt_tensor *x);

/* The complex conjugate, a copy. */
LT_API lt_tensor *lt_conj(lt_tensor *x);
LT_API lt_status lt_conj_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_conj_inplace(lt_tensor *x);

/* The complex number with these parts. Takes bool, integer, float. */
LT_API lt_tensor *lt_complex(lt_tensor *real, lt_tensor *imag);
LT_API lt_status lt_complex_out(lt_tensor *real, lt_tensor *imag, lt_tensor *out);

/* ---- Comparisons and logic ---- */

/* a == b. */
LT_API lt_tensor *lt_equal(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_equal_inplace(lt_tensor *a, lt_tensor *b);

/* a != b. */
LT_API lt_tensor *lt_not_equal(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_not_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_not_equal_inplace(lt_tensor *a, lt_tensor *b);

/* a < b. Takes bool, integer, float. */
LT_API lt_tensor *lt_less(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_less_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_less_inplace(lt_tensor *a, lt_tensor *b);

/* a <= b. Takes bool, integer, float. */
LT_API lt_tensor *lt_less_equal(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_less_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_less_equal_inplace(lt_tensor *a, lt_tensor *b);

/* a > b. Takes bool, integer, float. */
LT_API lt_tensor *lt_greater(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_greater_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_greater_inplace(lt_tensor *a, lt_tensor *b);

/* a >= b. Takes bool, integer, float. */
LT_API lt_tensor *lt_greater_equal(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_greater_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_greater_equal_inplace(lt_tensor *a, lt_tensor *b);

/* Whether neither is zero. */
LT_API lt_tensor *lt_logical_and(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_logical_and_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_logical_and_inplace(lt_tensor *a, lt_tensor *b);

/* Whether either is not zero. */
LT_API lt_tensor *lt_logical_or(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_logical_or_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_logical_or_inplace(lt_tensor *a, lt_tensor *b);

/* Whether exactly one is not zero. */
LT_API lt_tensor *lt_logical_xor(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_logical_xor_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_logical_xor_inplace(lt_tensor *a, lt_tensor *b);

/* Whether x is zero. */
LT_API lt_tensor *lt_logical_not(lt_tensor *x);
LT_API lt_status lt_logical_not_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_logical_not_inplace(lt_tensor *x);

/* a where the condition is not zero, and b elsewhere. */
LT_API lt_tensor *lt_where(lt_tensor *condition, lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_where_out(lt_tensor *condition, lt_tensor *a, lt_tensor *b, lt_tensor *out);

/* ---- Classes of number ---- */

/* Whether x, or either of its parts, is NaN. */
LT_API lt_tensor *lt_isnan(lt_tensor *x);
LT_API lt_status lt_isnan_out(lt_tensor *x, lt_tensor *out);

/* Whether x, or either of its parts, is infinite. */
LT_API lt_tensor *lt_isinf(lt_tensor *x);
LT_API lt_status lt_isinf_out(lt_tensor *x, lt_tensor *out);

/* Whether x is neither infinite nor NaN. */
LT_API lt_tensor *lt_isfinite(lt_tensor *x);
LT_API lt_status lt_isfinite_out(lt_tensor *x, lt_tensor *out);

/* Whether the sign bit is set. Takes bool, integer, float. */
LT_API lt_tensor *lt_signbit(lt_tensor *x);
LT_API lt_status lt_signbit_out(lt_tensor *x, lt_tensor *out);

/* ---- Bits ---- */

/* a & b. Takes bool, integer. */
LT_API lt_tensor *lt_bitwise_and(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_bitwise_and_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_bitwise_and_inplace(lt_tensor *a, lt_tensor *b);

/* a | b. Takes bool, integer. */
LT_API lt_tensor *lt_bitwise_or(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_bitwise_or_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_bitwise_or_inplace(lt_tensor *a, lt_tensor *b);

/* a ^ b. Takes bool, integer. */
LT_API lt_tensor *lt_bitwise_xor(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_bitwise_xor_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_bitwise_xor_inplace(lt_tensor *a, lt_tensor *b);

/* ~x. Takes bool, integer. */
LT_API lt_tensor *lt_bitwise_invert(lt_tensor *x);
LT_API lt_status lt_bitwise_invert_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_bitwise_invert_inplace(lt_tensor *x);

/* a << b. A count that is negative or past the width shifts everything out. Takes integer. */
LT_API lt_tensor *lt_bitwise_left_shift(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_bitwise_left_shift_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_bitwise_left_shift_inplace(lt_tensor *a, lt_tensor *b);

/* a >> b, which keeps the sign of a. Takes integer. */
LT_API lt_tensor *lt_bitwise_right_shift(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_bitwise_right_shift_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_bitwise_right_shift_inplace(lt_tensor *a, lt_tensor *b);

/* ---- Reductions ---- */

/* The sum. By default bool and signed integers give int64, and unsigned ones uint64. */
LT_API lt_tensor *lt_sum(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                         lt_dtype dtype);
LT_API lt_status lt_sum_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            lt_dtype dtype, lt_tensor *out);

/* The product, in the same dtype as the sum. */
LT_API lt_tensor *lt_prod(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                          lt_dtype dtype);
LT_API lt_status lt_prod_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                             lt_dtype dtype, lt_tensor *out);

/* The mean. Integers give float32. */
LT_API lt_tensor *lt_mean(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_mean_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                             lt_tensor *out);

/* The sum of squared distances from the mean, divided by their count less `correction`. */
LT_API lt_tensor *lt_var(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                         double correction);
LT_API lt_status lt_var_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            double correction, lt_tensor *out);

/* The square root of var. */
LT_API lt_tensor *lt_std(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                         double correction);
LT_API lt_status lt_std_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            double correction, lt_tensor *out);

/* The largest element. A NaN wins, and no elements is an error. Takes bool, integer, float. */
LT_API lt_tensor *lt_max(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_max_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            lt_tensor *out);

/* The smallest element. A NaN wins, and no elements is an error. Takes bool, integer, float. */
LT_API lt_tensor *lt_min(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_min_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            lt_tensor *out);

/* Where the first largest element or NaN is, in row-major order of the reduced axes. Takes bool,
 * integer, float. */
LT_API lt_tensor *lt_argmax(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_argmax_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                               lt_tensor *out);

/* Where the first smallest element or NaN is, in row-major order of the reduced axes. Takes bool,
 * integer, float. */
LT_API lt_tensor *lt_argmin(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_argmin_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                               lt_tensor *out);

/* Whether no element is zero. */
LT_API lt_tensor *lt_all(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_all_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            lt_tensor *out);

/* Whether some element is not zero. */
LT_API lt_tensor *lt_any(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_any_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                            lt_tensor *out);

/* How many elements are not zero. */
LT_API lt_tensor *lt_count_nonzero(lt_tensor *x, const int64_t *axes, size_t axes_count,
                                   bool keepdims);
LT_API lt_status lt_count_nonzero_out(lt_tensor *x, const int64_t *axes, size_t axes_count,
                                      bool keepdims, lt_tensor *out);

/* log(sum(exp(x))), without overflow. Takes bool, integer, float. */
LT_API lt_tensor *lt_logsumexp(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims);
LT_API lt_status lt_logsumexp_out(lt_tensor *x, const int64_t *axes, size_t axes_count,
                                  bool keepdims, lt_tensor *out);

/* ---- Running totals, for which LT_AXIS_NONE flattens, and differences ---- */

/* The running sum, in the same dtype as sum. `include_initial` puts a 0 first. */
LT_API lt_tensor *lt_cumulative_sum(lt_tensor *x, int64_t axis, bool include_initial,
                                    lt_dtype dtype);
LT_API lt_status lt_cumulative_sum_out(lt_tensor *x, int64_t axis, bool include_initial,
                                       lt_dtype dtype, lt_tensor *out);

/* The running product, in the same dtype as sum. `include_initial` puts a 1 first. */
LT_API lt_tensor *lt_cumulative_prod(lt_tensor *x, int64_t axis, bool include_initial,
                                     lt_dtype dtype);
LT_API lt_status lt_cumulative_prod_out(lt_tensor *x, int64_t axis, bool include_initial,
                                        lt_dtype dtype, lt_tensor *out);

/* The running maximum. Takes bool, integer, float. */
LT_API lt_tensor *lt_cumulative_max(lt_tensor *x, int64_t axis);
LT_API lt_status lt_cumulative_max_out(lt_tensor *x, int64_t axis, lt_tensor *out);

/* The running minimum. Takes bool, integer, float. */
LT_API lt_tensor *lt_cumulative_min(lt_tensor *x, int64_t axis);
LT_API lt_status lt_cumulative_min_out(lt_tensor *x, int64_t axis, lt_tensor *out);

/* The differences between neighbours, taken `order` times, of x between the two ends. May be NULL:
 * `prepend`, `append`. */
LT_API lt_tensor *lt_diff(lt_tensor *x, int64_t axis, int64_t order, lt_tensor *prepend,
                          lt_tensor *append);
LT_API lt_status lt_diff_out(lt_tensor *x, int64_t axis, int64_t order, lt_tensor *prepend,
                             lt_tensor *append, lt_tensor *out);

/* ---- Views, which share storage with their argument ---- */

/* The same elements in another shape, where one extent may be -1. A copy if no view fits. */
LT_API lt_tensor *lt_reshape(lt_tensor *x, const int64_t *shape, size_t rank);

/* As reshape, but an error if no view fits. */
LT_API lt_tensor *lt_view(lt_tensor *x, const int64_t *shape, size_t rank);

/* Axis i of the result is axis axes[i] of `x`. */
LT_API lt_tensor *lt_permute_dims(lt_tensor *x, const int64_t *axes, size_t axes_count);

/* `x` with two axes exchanged. */
LT_API lt_tensor *lt_swapaxes(lt_tensor *x, int64_t first, int64_t second);

/* `x` with its last two axes exchanged. */
LT_API lt_tensor *lt_matrix_transpose(lt_tensor *x);

/* `x` with some axes in new places, and the others in their order. */
LT_API lt_tensor *lt_moveaxis(lt_tensor *x, const int64_t *source, size_t source_count,
                              const int64_t *destination, size_t destination_count);

/* `x` repeated along new leading axes and axes of extent 1. It cannot be written. */
LT_API lt_tensor *lt_broadcast_to(lt_tensor *x, const int64_t *shape, size_t rank);

/* Each tensor, broadcast to the shape that they have in common. */
LT_API lt_status lt_broadcast_arrays(lt_tensor *const *tensors, size_t count, lt_tensor **results,
                                     size_t results_count);

/* `x` with new axes of extent 1, at these places in the result. */
LT_API lt_tensor *lt_expand_dims(lt_tensor *x, const int64_t *axes, size_t axes_count);

/* `x` without these axes of extent 1. NULL takes all such axes. */
LT_API lt_tensor *lt_squeeze(lt_tensor *x, const int64_t *axes, size_t axes_count);

/* `x` reversed along the axes. */
LT_API lt_tensor *lt_flip(lt_tensor *x, const int64_t *axes, size_t axes_count);

/* Python's start:stop:step along an axis. INT64_MIN and INT64_MAX lie past the two ends. */
LT_API lt_tensor *lt_slice(lt_tensor *x, int64_t axis, int64_t start, int64_t stop, int64_t step);

/* One position along an axis, which is dropped. */
LT_API lt_tensor *lt_select(lt_tensor *x, int64_t axis, int64_t index);

/* What select gives at each position along an axis. */
LT_API lt_status lt_unstack(lt_tensor *x, int64_t axis, lt_tensor **results, size_t results_count);

/* The elements where the index on axis `second` is that on `first` plus `offset`, last. */
LT_API lt_tensor *lt_diagonal(lt_tensor *x, int64_t offset, int64_t first, int64_t second);

/* The windows of `size` elements, `step` apart along an axis. Each lies on a new last axis. */
LT_API lt_tensor *lt_unfold(lt_tensor *x, int64_t axis, int64_t size, int64_t step);

/* Any view of the storage of `x`. Strides and offset count elements from its start. */
LT_API lt_tensor *lt_as_strided(lt_tensor *x, const int64_t *shape, size_t rank,
                                const int64_t *strides, size_t strides_count, int64_t offset);

/* ---- Joining and repeating ---- */

/* The tensors joined along an axis. LT_AXIS_NONE flattens them first. */
LT_API lt_tensor *lt_concat(lt_tensor *const *tensors, size_t count, int64_t axis);
LT_API lt_status lt_concat_out(lt_tensor *const *tensors, size_t count, int64_t axis,
                               lt_tensor *out);

/* The tensors joined along a new axis. */
LT_API lt_tensor *lt_stack(lt_tensor *const *tensors, size_t count, int64_t axis);
LT_API lt_status lt_stack_out(lt_tensor *const *tensors, size_t count, int64_t axis,
                              lt_tensor *out);

/* `x` rotated along the axes, by one shift for each or for all. NULL rotates it flattened. */
LT_API lt_tensor *lt_roll(lt_tensor *x, const int64_t *shifts, size_t shifts_count,
                          const int64_t *axes, size_t axes_count);
LT_API lt_status lt_roll_out(lt_tensor *x, const int64_t *shifts, size_t shifts_count,
                             const int64_t *axes, size_t axes_count, lt_tensor *out);

/* Copies of the whole of `x`, side by side along each axis. */
LT_API lt_tensor *lt_tile(lt_tensor *x, const int64_t *repetitions, size_t repetitions_count);
LT_API lt_status lt_tile_out(lt_tensor *x, const int64_t *repetitions, size_t repetitions_count,
                             lt_tensor *out);

/* Each position, `repeats` times. LT_AXIS_NONE flattens. Syncs unless `repeats` is a scalar. */
LT_API lt_tensor *lt_repeat(lt_tensor *x, lt_tensor *repeats, int64_t axis);
LT_API lt_status lt_repeat_out(lt_tensor *x, lt_tensor *repeats, int64_t axis, lt_tensor *out);

/* `x` grown by a (before, after) pair of widths for each of its last axes, in their order. A
 * negative width cuts. The constant is `value`, or 0. May be NULL: `value`. */
LT_API lt_tensor *lt_pad(lt_tensor *x, const int64_t *widths, size_t widths_count, lt_pad_mode mode,
                         lt_tensor *value);
LT_API lt_status lt_pad_out(lt_tensor *x, const int64_t *widths, size_t widths_count,
                            lt_pad_mode mode, lt_tensor *value, lt_tensor *out);

/* ---- Indexing ---- */

/* NumPy's x[subscripts]: a view, or a copy if one is a tensor. A mask syncs. */
LT_API lt_tensor *lt_index(lt_tensor *x, const lt_subscript *subscripts, size_t count);

/* NumPy's x[subscripts] = values. Of two writes to one element, the later stays. */
LT_API lt_status lt_index_assign(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                                 lt_tensor *values);

/* A copy of `x` with `values` written at the subscripts, or added if `accumulate`. */
LT_API lt_tensor *lt_index_put(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                               lt_tensor *values, bool accumulate);
LT_API lt_status lt_index_put_out(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                                  lt_tensor *values, bool accumulate, lt_tensor *out);
LT_API lt_status lt_index_put_inplace(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                                      lt_tensor *values, bool accumulate);

/* The positions `indices`, whose axes replace `axis`. LT_AXIS_NONE flattens `x` first. */
LT_API lt_tensor *lt_take(lt_tensor *x, lt_tensor *indices, int64_t axis);
LT_API lt_status lt_take_out(lt_tensor *x, lt_tensor *indices, int64_t axis, lt_tensor *out);

/* `x` at `indices` along one axis. The other axes of the two broadcast. */
LT_API lt_tensor *lt_take_along_axis(lt_tensor *x, lt_tensor *indices, int64_t axis);
LT_API lt_status lt_take_along_axis_out(lt_tensor *x, lt_tensor *indices, int64_t axis,
                                        lt_tensor *out);

/* `x` at `indices` along one axis, in the shape of `indices`, as in PyTorch. */
LT_API lt_tensor *lt_gather(lt_tensor *x, lt_tensor *indices, int64_t axis);
LT_API lt_status lt_gather_out(lt_tensor *x, lt_tensor *indices, int64_t axis, lt_tensor *out);

/* A copy of `x` with `values` written where gather would read. The last write stays. */
LT_API lt_tensor *lt_scatter(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis);
LT_API lt_status lt_scatter_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                                lt_tensor *out);
LT_API lt_status lt_scatter_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                    int64_t axis);

/* As scatter, but each value is added. */
LT_API lt_tensor *lt_scatter_add(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis);
LT_API lt_status lt_scatter_add_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                    int64_t axis, lt_tensor *out);
LT_API lt_status lt_scatter_add_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                        int64_t axis);

/* As scatter, but each value is combined with the element. Takes bool, integer, float. */
LT_API lt_tensor *lt_scatter_reduce(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                    int64_t axis, lt_combine combine);
LT_API lt_status lt_scatter_reduce_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                       int64_t axis, lt_combine combine, lt_tensor *out);
LT_API lt_status lt_scatter_reduce_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                           int64_t axis, lt_combine combine);

/* A copy of `length` positions of an axis, from the 0-d integer `start` on. A start that is
 * negative, or leaves too few positions, is an index out of range. */
LT_API lt_tensor *lt_dynamic_slice(lt_tensor *x, lt_tensor *start, int64_t length, int64_t axis);
LT_API lt_status lt_dynamic_slice_out(lt_tensor *x, lt_tensor *start, int64_t length, int64_t axis,
                                      lt_tensor *out);

/* A copy of `x` with `values` written where dynamic_slice would read. They give the length,
 * broadcast along the other axes, and are cast to the dtype of `x`. */
LT_API lt_tensor *lt_dynamic_update(lt_tensor *x, lt_tensor *values, lt_tensor *start,
                                    int64_t axis);
LT_API lt_status lt_dynamic_update_out(lt_tensor *x, lt_tensor *values, lt_tensor *start,
                                       int64_t axis, lt_tensor *out);
LT_API lt_status lt_dynamic_update_inplace(lt_tensor *x, lt_tensor *values, lt_tensor *start,
                                           int64_t axis);

/* ---- Sorting and searching ---- */

/* `x` sorted along an axis. NaN is the largest. Takes bool, integer, float. */
LT_API lt_tensor *lt_sort(lt_tensor *x, int64_t axis, bool descending);
LT_API lt_status lt_sort_out(lt_tensor *x, int64_t axis, bool descending, lt_tensor *out);

/* The positions that sort `x`. Equal elements keep their order. Takes bool, integer, float. */
LT_API lt_tensor *lt_argsort(lt_tensor *x, int64_t axis, bool descending);
LT_API lt_status lt_argsort_out(lt_tensor *x, int64_t axis, bool descending, lt_tensor *out);

/* The k largest or smallest elements along an axis, the most extreme first. Takes bool, integer,
 * float. */
LT_API lt_status lt_topk(lt_tensor *x, int64_t k, int64_t axis, bool largest, lt_tensor **values,
                         lt_tensor **indices);

/* The first (or last) place for each value in a sorted vector, or in its row of a batch. Takes
 * bool, integer, float. May be NULL: `sorter`. */
LT_API lt_tensor *lt_searchsorted(lt_tensor *sorted, lt_tensor *values, bool right,
                                  lt_tensor *sorter);
LT_API lt_status lt_searchsorted_out(lt_tensor *sorted, lt_tensor *values, bool right,
                                     lt_tensor *sorter, lt_tensor *out);

/* Whether each element equals one of the candidates; or none, if `invert`. */
LT_API lt_tensor *lt_isin(lt_tensor *x, lt_tensor *candidates, bool invert);
LT_API lt_status lt_isin_out(lt_tensor *x, lt_tensor *candidates, bool invert, lt_tensor *out);

/* ---- Ops whose shape depends on the data, which sync ---- */

/* The positions of the elements that are not zero, as int64 [rank, count]. */
LT_API lt_tensor *lt_nonzero(lt_tensor *x);

/* The distinct elements, ascending. Each NaN is distinct. */
LT_API lt_tensor *lt_unique_values(lt_tensor *x);

/* The distinct elements, and how often each occurs. */
LT_API lt_status lt_unique_counts(lt_tensor *x, lt_tensor **values, lt_tensor **counts);

/* The distinct elements, and which of them each element of `x` is. */
LT_API lt_status lt_unique_inverse(lt_tensor *x, lt_tensor **values, lt_tensor **inverse);

/* Both of those, and where each first occurs in `x` flattened. */
LT_API lt_status lt_unique_all(lt_tensor *x, lt_tensor **values, lt_tensor **indices,
                               lt_tensor **inverse, lt_tensor **counts);

/* ---- Products ---- */

/* The matrix product. Leading axes broadcast, and a vector is a row or a column. */
LT_API lt_tensor *lt_matmul(lt_tensor *a, lt_tensor *b);
LT_API lt_status lt_matmul_out(lt_tensor *a, lt_tensor *b, lt_tensor *out);
LT_API lt_status lt_matmul_inplace(lt_tensor *a, lt_tensor *b);

/* The sum of conj(a) * b along an axis of their broadcast shape. */
LT_API lt_tensor *lt_vecdot(lt_tensor *a, lt_tensor *b, int64_t axis);
LT_API lt_status lt_vecdot_out(lt_tensor *a, lt_tensor *b, int64_t axis, lt_tensor *out);

/* The sum of products over pairs of axes. The other axes of a come first, then those of b. */
LT_API lt_tensor *lt_tensordot(lt_tensor *a, lt_tensor *b, const int64_t *a_axes,
                               size_t a_axes_count, const int64_t *b_axes, size_t b_axes_count);
LT_API lt_status lt_tensordot_out(lt_tensor *a, lt_tensor *b, const int64_t *a_axes,
                                  size_t a_axes_count, const int64_t *b_axes, size_t b_axes_count,
                                  lt_tensor *out);

/* A sum of products in Einstein's notation, as in NumPy: "...ij,...jk->...ik". */
LT_API lt_tensor *lt_einsum(const char *equation, lt_tensor *const *tensors, size_t count);
LT_API lt_status lt_einsum_out(const char *equation, lt_tensor *const *tensors, size_t count,
                               lt_tensor *out);

/* x @ weight.T + bias. May be NULL: `bias`. */
LT_API lt_tensor *lt_linear(lt_tensor *x, lt_tensor *weight, lt_tensor *bias);
LT_API lt_status lt_linear_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, lt_tensor *out);

/* ---- Linear algebra on the last two axes, with any batch before them ---- */

/* The cross product along an axis of extent 3. Takes integer, float, complex. */
LT_API lt_tensor *lt_linalg_cross(lt_tensor *a, lt_tensor *b, int64_t axis);

/* The sum of diagonal `offset`, in the same dtype as sum. */
LT_API lt_tensor *lt_linalg_trace(lt_tensor *x, int64_t offset, lt_dtype dtype);

/* x multiplied by itself. A negative power is that of the inverse. Takes integer, float,
 * complex. */
LT_API lt_tensor *lt_linalg_matrix_power(lt_tensor *x, int64_t power);

/* sum(abs(x) ** order) ** (1 / order) over the axes. An infinite order gives the largest or least
 * magnitude, and 0 counts the elements that are not zero. Takes float, complex. */
LT_API lt_tensor *lt_linalg_vector_norm(lt_tensor *x, double order, const int64_t *axes,
                                        size_t axes_count, bool keepdims);

/* The Frobenius norm; the sum, the largest or the least of the singular values; or the largest or
 * least sum of the magnitudes in a column or a row. Takes float, complex. */
LT_API lt_tensor *lt_linalg_matrix_norm(lt_tensor *x, lt_norm_kind kind, bool keepdims);

/* ---- Decompositions and solvers, which are host steps on LAPACK, and so sync ---- */

/* The x of a @ x = b, where b is one vector or else matrices. A singular `a` is an error. Takes
 * float, complex. */
LT_API lt_tensor *lt_linalg_solve(lt_tensor *a, lt_tensor *b);

/* The inverse. A singular matrix is an error. Takes float, complex. */
LT_API lt_tensor *lt_linalg_inv(lt_tensor *x);

/* The determinant. Takes float, complex. */
LT_API lt_tensor *lt_linalg_det(lt_tensor *x);

/* The sign of the determinant, and the logarithm of its magnitude. Takes float, complex. */
LT_API lt_status lt_linalg_slogdet(lt_tensor *x, lt_tensor **sign, lt_tensor **logabsdet);

/* The lower L of x = L @ conj(L).T, or its adjoint. It reads that triangle of `x`, which must be
 * positive definite. Takes float, complex. */
LT_API lt_tensor *lt_linalg_cholesky(lt_tensor *x, bool upper);

/* x = q @ r, with orthonormal columns in q, which is square if `complete`. Takes float, complex. */
LT_API lt_status lt_linalg_qr(lt_tensor *x, bool complete, lt_tensor **q, lt_tensor **r);

/* The ascending eigenvalues of a Hermitian matrix, given by its lower triangle, and its
 * eigenvectors as columns. A matrix that is not finite is an error, here and below. Takes float,
 * complex. */
LT_API lt_status lt_linalg_eigh(lt_tensor *x, lt_tensor **values, lt_tensor **vectors);

/* Those eigenvalues alone. Takes float, complex. */
LT_API lt_tensor *lt_linalg_eigvalsh(lt_tensor *x);

/* The eigenvalues and unit eigenvectors of any square matrix, as complex numbers. No gradient.
 * Takes float, complex. */
LT_API lt_status lt_linalg_eig(lt_tensor *x, lt_tensor **values, lt_tensor **vectors);

/* Those eigenvalues alone. Takes float, complex. */
LT_API lt_tensor *lt_linalg_eigvals(lt_tensor *x);

/* x = u @ diag(s) @ vh, with s descending. With `full_matrices`, u and vh are square. Takes float,
 * complex. */
LT_API lt_status lt_linalg_svd(lt_tensor *x, bool full_matrices, lt_tensor **u, lt_tensor **s,
                               lt_tensor **vh);

/* The singular values alone. Takes float, complex. */
LT_API lt_tensor *lt_linalg_svdvals(lt_tensor *x);

/* The pseudo-inverse, without the singular values up to `rtol` times the largest. The default is
 * the longer side times the dtype's epsilon. Takes float, complex. May be NULL: `rtol`. */
LT_API lt_tensor *lt_linalg_pinv(lt_tensor *x, lt_tensor *rtol);

/* How many singular values pinv would keep. Takes float, complex. May be NULL: `rtol`. */
LT_API lt_tensor *lt_linalg_matrix_rank(lt_tensor *x, lt_tensor *rtol);

/* ---- Fourier transforms, of any length. `sizes`, if not NULL, first cut or pad the axes ---- */

/* The discrete Fourier transform along the axes. `norm` says which direction divides by the size,
 * or that both divide by its root. */
LT_API lt_tensor *lt_fftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count,
                          const int64_t *axes, size_t axes_count, lt_fft_norm norm);

/* The inverse of fftn. */
LT_API lt_tensor *lt_ifftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count,
                           const int64_t *axes, size_t axes_count, lt_fft_norm norm);

/* The transform of a real `x`, with the first n / 2 + 1 frequencies of the last of the axes. Takes
 * bool, integer, float. */
LT_API lt_tensor *lt_rfftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count,
                           const int64_t *axes, size_t axes_count, lt_fft_norm norm);

/* The inverse of rfftn. `sizes` are the result's: by default the last is even. */
LT_API lt_tensor *lt_irfftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count,
                            const int64_t *axes, size_t axes_count, lt_fft_norm norm);

/* ---- Activations ---- */

/* maximum(x, 0). Takes integer, float. */
LT_API lt_tensor *lt_relu(lt_tensor *x);
LT_API lt_status lt_relu_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_relu_inplace(lt_tensor *x);

/* x above 0, and slope * x elsewhere. Takes float. */
LT_API lt_tensor *lt_leaky_relu(lt_tensor *x, double slope);
LT_API lt_status lt_leaky_relu_out(lt_tensor *x, double slope, lt_tensor *out);
LT_API lt_status lt_leaky_relu_inplace(lt_tensor *x, double slope);

/* x above 0, and alpha * expm1(x) elsewhere. Takes float. */
LT_API lt_tensor *lt_elu(lt_tensor *x, double alpha);
LT_API lt_status lt_elu_out(lt_tensor *x, double alpha, lt_tensor *out);
LT_API lt_status lt_elu_inplace(lt_tensor *x, double alpha);

/* x times the normal distribution function of x, or its tanh approximation. Takes float. */
LT_API lt_tensor *lt_gelu(lt_tensor *x, bool approximate);
LT_API lt_status lt_gelu_out(lt_tensor *x, bool approximate, lt_tensor *out);
LT_API lt_status lt_gelu_inplace(lt_tensor *x, bool approximate);

/* 1 / (1 + exp(-x)). Integers give float32. Takes bool, integer, float. */
LT_API lt_tensor *lt_sigmoid(lt_tensor *x);
LT_API lt_status lt_sigmoid_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_sigmoid_inplace(lt_tensor *x);

/* log(sigmoid(x)), without overflow. Takes float. */
LT_API lt_tensor *lt_log_sigmoid(lt_tensor *x);
LT_API lt_status lt_log_sigmoid_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_log_sigmoid_inplace(lt_tensor *x);

/* x * sigmoid(x). Takes float. */
LT_API lt_tensor *lt_silu(lt_tensor *x);
LT_API lt_status lt_silu_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_silu_inplace(lt_tensor *x);

/* log1p(exp(beta * x)) / beta, or x where beta * x is above the threshold. Takes float. */
LT_API lt_tensor *lt_softplus(lt_tensor *x, double beta, double threshold);
LT_API lt_status lt_softplus_out(lt_tensor *x, double beta, double threshold, lt_tensor *out);
LT_API lt_status lt_softplus_inplace(lt_tensor *x, double beta, double threshold);

/* x * tanh(softplus(x)). Takes float. */
LT_API lt_tensor *lt_mish(lt_tensor *x);
LT_API lt_status lt_mish_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_mish_inplace(lt_tensor *x);

/* clip(x + 3, 0, 6) / 6. Takes float. */
LT_API lt_tensor *lt_hardsigmoid(lt_tensor *x);
LT_API lt_status lt_hardsigmoid_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_hardsigmoid_inplace(lt_tensor *x);

/* x * hardsigmoid(x). Takes float. */
LT_API lt_tensor *lt_hardswish(lt_tensor *x);
LT_API lt_status lt_hardswish_out(lt_tensor *x, lt_tensor *out);
LT_API lt_status lt_hardswish_inplace(lt_tensor *x);

/* ---- Normalisation ---- */

/* exp(x) divided by its sum along an axis, without overflow. Takes float. */
LT_API lt_tensor *lt_softmax(lt_tensor *x, int64_t axis);
LT_API lt_status lt_softmax_out(lt_tensor *x, int64_t axis, lt_tensor *out);

/* log(softmax(x)), without overflow. Takes float. */
LT_API lt_tensor *lt_log_softmax(lt_tensor *x, int64_t axis);
LT_API lt_status lt_log_softmax_out(lt_tensor *x, int64_t axis, lt_tensor *out);

/* (x - mean) / sqrt(var + eps) * weight + bias, over `axis` and all later axes. Takes float. May be
 * NULL: `weight`, `bias`. */
LT_API lt_tensor *lt_layer_norm(lt_tensor *x, int64_t axis, lt_tensor *weight, lt_tensor *bias,
                                double eps);
LT_API lt_status lt_layer_norm_out(lt_tensor *x, int64_t axis, lt_tensor *weight, lt_tensor *bias,
                                   double eps, lt_tensor *out);

/* x / sqrt(mean(x * x) + eps) * weight, over `axis` and all later axes. Takes float. May be NULL:
 * `weight`. */
LT_API lt_tensor *lt_rms_norm(lt_tensor *x, int64_t axis, lt_tensor *weight, double eps);
LT_API lt_status lt_rms_norm_out(lt_tensor *x, int64_t axis, lt_tensor *weight, double eps,
                                 lt_tensor *out);

/* Normalises [N, C, ...] over each group of channels. Weight and bias are [C]. Takes float. May be
 * NULL: `weight`, `bias`. */
LT_API lt_tensor *lt_group_norm(lt_tensor *x, int64_t groups, lt_tensor *weight, lt_tensor *bias,
                                double eps);
LT_API lt_status lt_group_norm_out(lt_tensor *x, int64_t groups, lt_tensor *weight, lt_tensor *bias,
                                   double eps, lt_tensor *out);

/* Normalises each channel of [N, C, ...], by the batch's statistics if none are given. Takes float.
 * May be NULL: `mean`, `variance`, `weight`, `bias`. */
LT_API lt_tensor *lt_batch_norm(lt_tensor *x, lt_tensor *mean, lt_tensor *variance,
                                lt_tensor *weight, lt_tensor *bias, double eps);
LT_API lt_status lt_batch_norm_out(lt_tensor *x, lt_tensor *mean, lt_tensor *variance,
                                   lt_tensor *weight, lt_tensor *bias, double eps, lt_tensor *out);

/* ---- Convolution, pooling and resizing ---- */

/* The cross-correlation of [N, C, ...] with [O, C / groups, ...], over 1 to 3 axes. N may be
 * absent. Each list has one value for each axis, one for all, or none for the default. Takes
 * integer, float, complex. May be NULL: `bias`. */
LT_API lt_tensor *lt_conv(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, const int64_t *stride,
                          size_t stride_count, const int64_t *padding, size_t padding_count,
                          const int64_t *dilation, size_t dilation_count, int64_t groups);
LT_API lt_status lt_conv_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                             const int64_t *stride, size_t stride_count, const int64_t *padding,
                             size_t padding_count, const int64_t *dilation, size_t dilation_count,
                             int64_t groups, lt_tensor *out);

/* The transpose of conv. The weight is [C, O / groups, ...]. Along each axis, `output_padding` is
 * smaller than the stride or the dilation. Takes integer, float, complex. May be NULL: `bias`. */
LT_API lt_tensor *lt_conv_transpose(lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                                    const int64_t *stride, size_t stride_count,
                                    const int64_t *padding, size_t padding_count,
                                    const int64_t *output_padding, size_t output_padding_count,
                                    const int64_t *dilation, size_t dilation_count, int64_t groups);
LT_API lt_status lt_conv_transpose_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                                       const int64_t *stride, size_t stride_count,
                                       const int64_t *padding, size_t padding_count,
                                       const int64_t *output_padding, size_t output_padding_count,
                                       const int64_t *dilation, size_t dilation_count,
                                       int64_t groups, lt_tensor *out);

/* The maximum of each window over the last 1 to 3 axes, one for each extent of `window`. The
 * default stride is the window. Takes integer, float. */
LT_API lt_tensor *lt_max_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                              const int64_t *stride, size_t stride_count, const int64_t *padding,
                              size_t padding_count, const int64_t *dilation, size_t dilation_count,
                              bool ceil_mode);
LT_API lt_status lt_max_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                                 const int64_t *stride, size_t stride_count, const int64_t *padding,
                                 size_t padding_count, const int64_t *dilation,
                                 size_t dilation_count, bool ceil_mode, lt_tensor *out);

/* Where max_pool finds each maximum, in row-major order of the pooled axes. Takes integer,
 * float. */
LT_API lt_tensor *lt_argmax_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                                 const int64_t *stride, size_t stride_count, const int64_t *padding,
                                 size_t padding_count, const int64_t *dilation,
                                 size_t dilation_count, bool ceil_mode);
LT_API lt_status lt_argmax_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                                    const int64_t *stride, size_t stride_count,
                                    const int64_t *padding, size_t padding_count,
                                    const int64_t *dilation, size_t dilation_count, bool ceil_mode,
                                    lt_tensor *out);

/* The mean of each window, laid out as in max_pool. Takes float. */
LT_API lt_tensor *lt_avg_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                              const int64_t *stride, size_t stride_count, const int64_t *padding,
                              size_t padding_count, bool ceil_mode, bool count_padding);
LT_API lt_status lt_avg_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                                 const int64_t *stride, size_t stride_count, const int64_t *padding,
                                 size_t padding_count, bool ceil_mode, bool count_padding,
                                 lt_tensor *out);

/* The means of windows that divide the last axes into `size` parts. Takes float. */
LT_API lt_tensor *lt_adaptive_avg_pool(lt_tensor *x, const int64_t *size, size_t size_count);
LT_API lt_status lt_adaptive_avg_pool_out(lt_tensor *x, const int64_t *size, size_t size_count,
                                          lt_tensor *out);

/* `x` with its last axes resized to `size`, as in PyTorch; linear needs floats. `scales`, if given,
 * replace the ratios of new extents to old. Takes integer, float. */
LT_API lt_tensor *lt_interpolate(lt_tensor *x, const int64_t *size, size_t size_count,
                                 const double *scales, size_t scales_count, lt_interpolation mode,
                                 bool align_corners);
LT_API lt_status lt_interpolate_out(lt_tensor *x, const int64_t *size, size_t size_count,
                                    const double *scales, size_t scales_count,
                                    lt_interpolation mode, bool align_corners, lt_tensor *out);

/* ---- Layers and losses ---- */

/* The rows of a matrix at `indices`. */
LT_API lt_tensor *lt_embedding(lt_tensor *weight, lt_tensor *indices);
LT_API lt_status lt_embedding_out(lt_tensor *weight, lt_tensor *indices, lt_tensor *out);

/* softmax(query @ key.T * scale + mask) @ value, on [..., heads, length, features]. A bool mask
 * says what may be seen, and a row that sees nothing is 0. Keys and values may have fewer heads. A
 * scale of NaN means 1 / sqrt(features). `causal` aligns to the top left: query i sees keys 0 to i,
 * whatever the two lengths. So one new query against a cache of keys would see only the first: use
 * cached_attention for that. Takes float. May be NULL: `mask`. */
LT_API lt_tensor *lt_scaled_dot_product_attention(lt_tensor *query, lt_tensor *key,
                                                  lt_tensor *value, lt_tensor *mask, bool causal,
                                                  double scale);
LT_API lt_status lt_scaled_dot_product_attention_out(lt_tensor *query, lt_tensor *key,
                                                     lt_tensor *value, lt_tensor *mask, bool causal,
                                                     double scale, lt_tensor *out);

/* Causal attention over the first `key_count` keys, a 0-d integer, or over all of them. The last
 * query sees that many, the one before it one fewer, and a row that sees nothing is 0. Later keys
 * and values may hold anything. A count that is negative or past the keys is an index out of range.
 * Shapes and `scale` are as in scaled_dot_product_attention. Takes float. May be NULL:
 * `key_count`. */
LT_API lt_tensor *lt_cached_attention(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                      lt_tensor *key_count, double scale);
LT_API lt_status lt_cached_attention_out(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                         lt_tensor *key_count, double scale, lt_tensor *out);

/* Turns pair i of each row's features by the angle position * frequencies[i]. The integer
 * `positions` broadcast to the shape of `x` without its last axis. With n frequencies, pair i is
 * features 2i and 2i + 1 if `interleaved`, and else i and n + i. Features from 2n on stay as they
 * are. Takes float. */
LT_API lt_tensor *lt_rotary_embedding(lt_tensor *x, lt_tensor *positions, lt_tensor *frequencies,
                                      bool interleaved);
LT_API lt_status lt_rotary_embedding_out(lt_tensor *x, lt_tensor *positions, lt_tensor *frequencies,
                                         bool interleaved, lt_tensor *out);

/* The loss of logits [C] or [N, C, ...] against class indices, or against probabilities of the same
 * shape. `weight` is [C]. Takes float. May be NULL: `weight`. */
LT_API lt_tensor *lt_cross_entropy(lt_tensor *logits, lt_tensor *target, lt_tensor *weight,
                                   int64_t ignore_index, double label_smoothing,
                                   lt_loss_reduction reduction);
LT_API lt_status lt_cross_entropy_out(lt_tensor *logits, lt_tensor *target, lt_tensor *weight,
                                      int64_t ignore_index, double label_smoothing,
                                      lt_loss_reduction reduction, lt_tensor *out);

/* ---- Random numbers ---- */

/* Uniform in [low, high); float32 by default. Takes float. May be NULL: `key`. */
LT_API lt_tensor *lt_random_uniform(const int64_t *shape, size_t rank, double low, double high,
                                    lt_dtype dtype, lt_device *device, lt_tensor *key);

/* Normally distributed; float32 by default. Takes float. May be NULL: `key`. */
LT_API lt_tensor *lt_random_normal(const int64_t *shape, size_t rank, double mean, double std,
                                   lt_dtype dtype, lt_device *device, lt_tensor *key);

/* Uniform integers in [low, high); int64 by default. Takes bool, integer, float. May be NULL:
 * `key`. */
LT_API lt_tensor *lt_random_integers(const int64_t *shape, size_t rank, int64_t low, int64_t high,
                                     lt_dtype dtype, lt_device *device, lt_tensor *key);

/* For each element, true with that probability. Takes float. May be NULL: `key`. */
LT_API lt_tensor *lt_random_bernoulli(lt_tensor *probability, lt_tensor *key);

/* 0 to count - 1 in a random order; int64 by default. Takes integer, float. May be NULL: `key`. */
LT_API lt_tensor *lt_random_permutation(int64_t count, lt_dtype dtype, lt_device *device,
                                        lt_tensor *key);

/* Each element is 0 with probability p, and is otherwise divided by 1 - p. Takes float. May be
 * NULL: `key`. */
LT_API lt_tensor *lt_dropout(lt_tensor *x, double p, lt_tensor *key);
LT_API lt_status lt_dropout_out(lt_tensor *x, double p, lt_tensor *key, lt_tensor *out);
LT_API lt_status lt_dropout_inplace(lt_tensor *x, double p, lt_tensor *key);

/* clang-format on */
/* END GENERATED OPS */

#ifdef __cplusplus
}
#endif

#endif
