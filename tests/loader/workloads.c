/* A training step of a two-layer network, and one layer of GPT-2. */
#include "tests/loader/workloads.h"

#include <math.h>
#include <stdlib.h>

enum { BATCH = 32, INPUTS = 784, HIDDEN = 64, CLASSES = 10, TOKENS = 16, HEAD_WIDTH = 64 };

static lt_tensor *matrix(int64_t rows, int64_t columns, lt_device *device) {
  float *values = malloc((size_t)(rows * columns) * sizeof *values);
  for (int64_t i = 0; i < rows * columns; i++)
    values[i] = (float)(i % 17 - 8) / 64;
  lt_tensor *tensor = lt_from_host(values, LT_FLOAT32, (int64_t[]){rows, columns}, 2, device);
  free(values);
  return tensor;
}

static lt_status read_sum(lt_tensor *x) {
  float sum;
  return lt_to_host(lt_sum(x, NULL, 0, false, LT_DTYPE_DEFAULT), &sum, sizeof sum);
}

static lt_status descend(lt_tensor *weight, lt_tensor *input, lt_tensor *gradient) {
  lt_tensor *change = lt_matmul(lt_matrix_transpose(input), gradient);
  return lt_subtract_inplace(weight, lt_multiply(change, lt_scalar_f64(0.01)));
}

lt_status workload_mlp_step(lt_device *device) {
  lt_status status = lt_scope_begin();
  lt_tensor *x = matrix(BATCH, INPUTS, device), *y = matrix(BATCH, CLASSES, device);
  lt_tensor *w1 = matrix(INPUTS, HIDDEN, device), *w2 = matrix(HIDDEN, CLASSES, device);
  for (int step = 0; step < 2 && status == LT_OK; step++) {
    lt_tensor *hidden = lt_tanh(lt_matmul(x, w1));
    lt_tensor *error = lt_subtract(lt_softmax(lt_matmul(hidden, w2), 1), y);
    lt_tensor *slope = lt_subtract(lt_scalar_f64(1), lt_multiply(hidden, hidden));
    lt_tensor *hidden_error = lt_multiply(lt_matmul(error, lt_matrix_transpose(w2)), slope);
    if (descend(w2, hidden, error) || descend(w1, x, hidden_error) || lt_sync() || read_sum(w1))
      status = lt_last_status();
  }
  lt_scope_end();
  return status;
}

static lt_tensor *linear(lt_tensor *x, int64_t outputs) {
  lt_device *device = lt_tensor_device(x);
  if (!device) return NULL;
  return lt_add(lt_matmul(x, matrix(lt_tensor_shape(x)[1], outputs, device)),
                matrix(1, outputs, device));
}

static lt_tensor *swap_tokens_and_heads(lt_tensor *x) {
  return lt_permute_dims(x, (int64_t[]){1, 0, 2}, 3);
}

static lt_tensor *heads_of(lt_tensor *x, int64_t width) {
  return swap_tokens_and_heads(
      lt_reshape(linear(x, width), (int64_t[]){TOKENS, -1, HEAD_WIDTH}, 3));
}

lt_status workload_gpt2_layer(lt_device *device, int64_t width) {
  lt_status status = lt_scope_begin();
  lt_tensor *gain = lt_reshape(matrix(1, width, device), &width, 1);
  for (int run = 0; run < 2 && status == LT_OK; run++) {
    lt_tensor *x = matrix(TOKENS, width, device);
    lt_tensor *normal = lt_layer_norm(x, 1, gain, gain, 1e-5);
    lt_tensor *attended = lt_scaled_dot_product_attention(
        heads_of(normal, width), heads_of(normal, width), heads_of(normal, width), NULL, true, NAN);
    x = lt_add(x, linear(lt_reshape(swap_tokens_and_heads(attended), (int64_t[]){TOKENS, width}, 2),
                         width));
    normal = lt_layer_norm(x, 1, gain, gain, 1e-5);
    status = read_sum(lt_add(x, linear(lt_gelu(linear(normal, 4 * width), true), width)));
  }
  lt_scope_end();
  return status;
}
