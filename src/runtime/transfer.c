/* Copies to, from and between devices. Those of a GPU are staged in host memory that it can reach.
 */
#include "runtime/transfer.h"

#include "metrics/metric.h"
#include "metrics/profile.h"
#include "runtime/device_state.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/parallel.h"

#include <string.h>

/* Enough to fill a PCIe link. The host works on one piece while the device copies another. */
enum { PIECE_BYTES = 4 << 20 };

/* Unlike buffer_wait, it waits for no reader, and runs no deleter. */
static lt_status wait_for(const Buffer *buffer) {
  return work_wait(buffer->device, ticket_load(&buffer->last_write));
}

static lt_status start_copy(Buffer *to, int64_t to_offset, Buffer *from, int64_t from_offset,
                            int64_t bytes) {
  Queue *queue = work_take_queue(to->device);
  if (!queue) return error_status();
  bool has_begun = work_follow(queue, ticket_join(buffer_awaited(to, true),
                                                  buffer_awaited(from, false))) == LT_OK;
  lt_status status = !has_begun || queue_begin(queue, false) || queue_order(queue)
                         ? error_status()
                         : DEVICE_CALL(to->device, CommandListAppendMemoryCopy, queue->list,
                                       to->address + to_offset, from->address + from_offset,
                                       (size_t)bytes, NULL, 0, NULL);
  Ticket ticket;
  status = work_end_batch(queue, status, &ticket);
  if (has_begun) buffer_note_use(to, true, ticket);
  buffer_note_use(from, false, ticket);
  return status;
}

/* Starts to copy a piece of a GPU's buffer into a new staging buffer. NULL on failure. */
static Buffer *start_download(Buffer *buffer, int64_t offset, int64_t bytes) {
  Buffer *piece = pool_take(buffer->device, &buffer->device->staging, bytes, false);
  if (piece && start_copy(piece, 0, buffer, offset, bytes) == LT_OK) return piece;
  buffer_release(piece);
  return NULL;
}

static lt_status download(Buffer *buffer, int64_t offset, char *data, int64_t bytes) {
  lt_status status = LT_OK;
  Buffer *arriving = NULL;
  for (int64_t start = 0; status == LT_OK && (start < bytes || arriving); start += PIECE_BYTES) {
    Buffer *previous = arriving;
    arriving = NULL;
    if (start < bytes &&
        !(arriving = start_download(buffer, offset + start, min_i64(PIECE_BYTES, bytes - start))))
      status = error_status();
    if (previous && status == LT_OK && (status = wait_for(previous)) == LT_OK)
      memcpy(data + start - PIECE_BYTES, previous->address, (size_t)previous->bytes);
    buffer_release(previous);
  }
  buffer_release(arriving);
  return status;
}

static lt_status read_buffer(Buffer *buffer, int64_t offset, char *data, int64_t bytes) {
  if (!device_is_host(buffer->device)) return download(buffer, offset, data, bytes);
  if (wait_for(buffer) != LT_OK) return error_status();
  parallel_copy(data, buffer->address + offset, (size_t)bytes);
  return LT_OK;
}

/* Where a new buffer's contents come from: another device's buffer, or else the host. */
typedef struct Source {
  Buffer *buffer;
  const char *data;
} Source;

static lt_status read_source(Source source, int64_t offset, char *data, int64_t bytes) {
  if (source.buffer) return read_buffer(source.buffer, offset, data, bytes);
  parallel_copy(data, source.data + offset, (size_t)bytes);
  return LT_OK;
}

/* The last two pieces are left in flight. */
static lt_status upload(Buffer *buffer, Source source) {
  lt_device *device = buffer->device;
  Ticket tickets[2] = {0};
  lt_status status = LT_OK;
  for (int64_t start = 0; start < buffer->bytes && status == LT_OK; start += PIECE_BYTES) {
    int64_t bytes = min_i64(PIECE_BYTES, buffer->bytes - start);
    Ticket *ticket = &tickets[start / PIECE_BYTES % 2];
    if (work_wait(device, *ticket) != LT_OK) return error_status();
    Buffer *piece = pool_take(device, &device->staging, bytes, true);
    if (!piece) return error_status();
    status = read_source(source, start, piece->address, bytes);
    if (status == LT_OK) status = start_copy(buffer, start, piece, 0, bytes);
    *ticket = ticket_load(&piece->last_use);
    buffer_release(piece);
  }
  return status;
}

static Buffer *make_copy(lt_device *device, Source source, int64_t bytes) {
  bool is_host = device_is_host(device);
  Buffer *copy = pool_take(device, &device->memory, bytes, is_host);
  if (!copy) return NULL;
  lt_status status;
  if (is_host)
    status = read_source(source, 0, copy->address, bytes);
  else if (bytes && source.buffer && source.buffer->device == device)
    status = start_copy(copy, 0, source.buffer, 0, bytes);
  else
    status = upload(copy, source);
  if (status == LT_OK) return copy;
  buffer_release(copy);
  return NULL;
}

static void trace(const char *name, const lt_device *device, int64_t bytes, int64_t start) {
  if (!profile_enabled()) return;
  char detail[sizeof device->name + 32];
  snprintf(detail, sizeof detail, "%" PRId64 " bytes, %s", bytes, device->name);
  profile_span("transfer", name, detail, start);
}

static void record(Metric time, Metric size, int64_t bytes, int64_t start) {
  int64_t end = clock_now();
  metric_record_at(time, end - start, end);
  metric_record_at(size, bytes, end);
}

/* As in PyTorch/XLA, outbound means leaving the host. */
Buffer *transfer_from_host(lt_device *device, const void *data, int64_t bytes) {
  int64_t start = clock_now();
  Buffer *buffer = make_copy(device, (Source){.data = data}, bytes);
  if (!buffer) return NULL;
  record(METRIC_TRANSFER_TO_DEVICE_TIME, METRIC_OUTBOUND_DATA, bytes, start);
  trace("to device", device, bytes, start);
  return buffer;
}

Buffer *transfer_blank(lt_device *cpu, int64_t bytes) {
  return pool_take(cpu, &cpu->memory, bytes, true);
}

lt_status transfer_to_host(Buffer *buffer, int64_t offset, void *data, int64_t bytes) {
  int64_t start = clock_now();
  if (read_buffer(buffer, offset, data, bytes) != LT_OK) return error_status();
  record(METRIC_TRANSFER_FROM_DEVICE_TIME, METRIC_INBOUND_DATA, bytes, start);
  trace("from device", buffer->device, bytes, start);
  return LT_OK;
}

Buffer *transfer_to_device(Buffer *buffer, lt_device *device) {
  int64_t start = clock_now();
  Buffer *copy = make_copy(device, (Source){buffer}, buffer->bytes);
  if (copy) trace("between devices", device, buffer->bytes, start);
  return copy;
}
