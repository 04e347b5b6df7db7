#include "lowering/cpu/winograd/window.h"

Value window_start_of_run(LoopBuilder *b, Value run, int size, Value step) {
  return loop_fma(b, loop_div(b, run, step), loop_mul(b, step, loop_int(size)),
                  loop_rem(b, run, step));
}

uint32_t window_pixel_axes(const Window *window) {
  return ((1u << window->column_axis) - 1) & ~window->group_axes;
}

uint32_t window_plain_axes(const Window *window) {
  uint32_t axes = (1u << window->channel_axis) - (2u << window->column_axis);
  for (int i = 0; i < DIRECTIONS; i++)
    if (window->along[i].axis != NONE) axes &= ~(1u << window->along[i].axis);
  return axes;
}

static int64_t pieces_along(const Window *window, int direction) {
  const WindowAxis *along = &window->along[direction];
  return window_count_runs(along->length, window->method.along[direction].taps, along->stride);
}

int64_t window_count_pieces(const Window *window) {
  return pieces_along(window, DOWN) * pieces_along(window, ACROSS);
}

int64_t window_count_full_pieces(const Window *window) {
  const WindowAxis *across = &window->along[ACROSS];
  int taps = window->method.along[ACROSS].taps;
  int64_t first_taps = across->length - (taps - 1) * across->stride;
  return pieces_along(window, DOWN) * window_count_runs(first_taps, taps, across->stride);
}

Piece window_piece(LoopBuilder *b, const Window *window, Value number) {
  Piece piece;
  for (int i = 0; i < DIRECTIONS; i++) {
    Value count = loop_int(pieces_along(window, i)), stride = loop_int(window->along[i].stride);
    piece.first_taps[i] =
        window_start_of_run(b, loop_rem(b, number, count), window->method.along[i].taps, stride);
    piece.last_taps[i] = loop_div(
        b, loop_sub(b, loop_int(window->along[i].length - 1), piece.first_taps[i]), stride);
    number = loop_div(b, number, count);
  }
  return piece;
}
