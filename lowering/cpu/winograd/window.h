/* How a convolution's window is cut into pieces that a method of Winograd's can take.
 *
 * Along an axis with a stride, the taps that are a stride apart make a filter of stride 1 on their
 * own share of the inputs. A filter that is longer than the method's is cut again, and its last
 * piece is filled with zeros. Each position along an axis that is not transformed is a piece too.
 * The products sum over the pieces as they do over the channels.
 *
 * A fusion's last axes are the columns, the window's and the channels. */
#pragma once

#include "lowering/cpu/winograd/transforms.h"
#include "lowering/schedule/body.h"
#include "support/integers.h"

typedef struct WindowAxis {
  int32_t axis; /* NONE down, in a method of one axis */
  int32_t length, stride;
} WindowAxis;

typedef struct Window {
  Method method;
  WindowAxis along[DIRECTIONS];
  int32_t column_axis, channel_axis;
  uint32_t group_axes; /* outer ones along which the weight moves, as for groups or phases */
} Window;

/* How many runs of `size` positions, which are `step` apart, cover `extent`. The taps of a piece
 * are such a run, and so are the outputs of a dilated patch. */
static inline int64_t window_count_runs(int64_t extent, int64_t size, int64_t step) {
  return extent / (size * step) * step + min_i64(extent % (size * step), step);
}

Value window_start_of_run(LoopBuilder *b, Value run, int size, Value step);

/* The outer axes that count images and pixels. */
uint32_t window_pixel_axes(const Window *window);

/* The window's axes that are not transformed. */
uint32_t window_plain_axes(const Window *window);

/* Those at one position of the plain axes. A product's depth is: these, the plain axes, channels.
 */
int64_t window_count_pieces(const Window *window);

/* The first few, whose last tap across is not a zero. Only they have a last column of points. */
int64_t window_count_full_pieces(const Window *window);

typedef struct Piece {
  Value first_taps[DIRECTIONS];
  Value last_taps[DIRECTIONS]; /* the window's last, counted in strides from those */
} Piece;

Piece window_piece(LoopBuilder *b, const Window *window, Value number);
